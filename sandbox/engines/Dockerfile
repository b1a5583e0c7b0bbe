# The image of one runtime. The guest, the program and the task arrive over stdio, so it holds only packages.
ARG BASE_IMAGE=python:3.11-slim

# The library that holds an episode's clock. A card's own image may have no way to get a compiler, and then goes without.
FROM ${BASE_IMAGE} AS library
USER root
ARG OWN_IMAGE
RUN command -v cc || { apt-get update -qq && apt-get install -y -qq --no-install-recommends gcc libc6-dev; } \
    || [ -n "$OWN_IMAGE" ]
COPY repeatable.c compile.sh /source/
RUN mkdir /library && { sh /source/compile.sh || [ -n "$OWN_IMAGE" ]; }

FROM ${BASE_IMAGE}
USER root
COPY apt.txt /warmstart/
RUN if [ -s /warmstart/apt.txt ]; then \
      apt-get update -qq \
      && DEBIAN_FRONTEND=noninteractive xargs -d '\n' -a /warmstart/apt.txt apt-get install -y -qq --no-install-recommends \
      && rm -rf /var/lib/apt/lists/*; \
    fi
COPY requirements.txt /warmstart/
RUN if [ -s /warmstart/requirements.txt ]; then \
      python3 -m pip install --no-cache-dir --disable-pip-version-check -q -r /warmstart/requirements.txt; \
    fi
# The official images ship no bytecode, and a read-only root would compile the standard library at every start.
RUN python3 -c "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)"
COPY alone.txt /warmstart/
RUN if [ -s /warmstart/alone.txt ]; then \
      python3 -m pip install --no-cache-dir --disable-pip-version-check -q --no-deps -r /warmstart/alone.txt; \
    fi
COPY --from=library /library /usr/local/lib/warmstart
