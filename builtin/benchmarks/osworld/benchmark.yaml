name: osworld
description: Tasks on a Linux desktop (OSWorld). It is a container, so its scores are not those of the official virtual machine.
source: https://github.com/xlang-ai/OSWorld
licence: Apache-2.0
access: >-
  Clone https://github.com/xlang-ai/OSWorld. The documents that its tasks open come from the hub's dataset
  xlangai/ubuntu_osworld_file_cache, or from a copy of that in a folder named files, inside the clone.
needs: [local copy, docker]
loader: loader.py:load
id: id
question: |
  {{ instruction | trim }}

  If this cannot be done on this computer, end with an answer that starts with INFEASIBLE.
environment:
  # tini collects ended processes, which an evaluator would otherwise find in `ps`.
  command: [tini, -s, --, python, osworld_task.py]
  files: ["desktop*.py", "osworld_*.py", serve.py, bin, home]
  # Providers scale a larger screenshot down, and a model's pixels are then not the screen's.
  env: {SCREEN: 1366x768}
  writable: [/tmp, /home/user]
  try_each_task: true
  apt: [
    xvfb, openbox, tint2, xdotool, wmctrl, tini, xterm, pcmanfm, mousepad, chromium, gimp,
    libreoffice-calc, libreoffice-writer, libreoffice-impress, libreoffice-math, libreoffice-gtk3,
    adwaita-icon-theme, librsvg2-common, fonts-dejavu-core, fonts-liberation, fonts-crosextra-carlito,
    desktop-file-utils, libglib2.0-bin, shared-mime-info, xdg-utils,
    bzip2, file, less, nano, procps, psmisc, socat, unzip, xclip, xz-utils, zip,
  ]
  # With its dependencies, desktop-env would bring torch and CUDA. These are what its evaluators use here.
  requirements: [
    desktop-env==1.0.2 --no-deps, pyautogui==0.9.54 --no-deps, pymupdf==2.2 --no-deps,
    beautifulsoup4==4.15.0, cssselect==1.6.0, formulas==1.3.4, gymnasium==0.28.1, imagehash==4.3.2, lxml==6.2.1,
    mutagen==1.48.1, numpy==1.26.4, odfpy==1.4.1, opencv-python-headless==4.11.0.86, openpyxl==3.1.5, pandas==2.2.3,
    pillow==11.0.0, pypdf==7.4.2, pypdf2==3.0.1, python-docx==1.2.0, python-dotenv==1.2.5, python-pptx==1.0.2,
    python-xlib==0.33, pytweening==1.2.0, pytz==2024.2, pyyaml==6.0.5, rapidfuzz==4.0.1, requests==2.34.2,
    requests-toolbelt==1.0.0, scikit-image==0.26.0, scipy==1.17.1, tldextract==5.4.0, xmltodict==1.1.1,
  ]
grader: environment
family: gui
