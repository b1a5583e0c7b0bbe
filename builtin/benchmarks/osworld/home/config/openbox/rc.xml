<?xml version="1.0" encoding="UTF-8"?>
<openbox_config xmlns="http://openbox.org/3.4/rc">
  <theme><name>Clearlooks</name><titleLayout>NLIMC</titleLayout><animateIconify>no</animateIconify></theme>
  <desktops><number>1</number></desktops>
  <resize><popupShow>Never</popupShow></resize>
  <keyboard>
    <keybind key="C-A-t"><action name="Execute"><command>gnome-terminal</command></action></keybind>
    <keybind key="A-F4"><action name="Close"/></keybind>
    <keybind key="A-Tab"><action name="NextWindow"/></keybind>
    <keybind key="W-d"><action name="ToggleShowDesktop"/></keybind>
    <keybind key="W-Up"><action name="Maximize"/></keybind>
  </keyboard>
  <mouse>
    <context name="Client Titlebar">
      <mousebind button="Left" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
      <mousebind button="Right" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
    </context>
    <context name="Titlebar">
      <mousebind button="Left" action="Drag"><action name="Move"/></mousebind>
      <mousebind button="Left" action="DoubleClick"><action name="ToggleMaximize"/></mousebind>
    </context>
    <context name="Desktop"><mousebind button="Left" action="Press"><action name="Focus"/></mousebind></context>
    <context name="BLCorner BRCorner"><mousebind button="Left" action="Drag"><action name="Resize"/></mousebind></context>
    <context name="Iconify"><mousebind button="Left" action="Click"><action name="Iconify"/></mousebind></context>
    <context name="Maximize"><mousebind button="Left" action="Click"><action name="ToggleMaximize"/></mousebind></context>
    <context name="Close"><mousebind button="Left" action="Click"><action name="Close"/></mousebind></context>
  </mouse>
  <applications>
    <!-- The panel would list a dialog or not, by how soon it hears whose that is. -->
    <application type="dialog"><skip_taskbar>yes</skip_taskbar></application>
    <application class="libreoffice*" type="normal"><maximized>yes</maximized></application>
    <application class="Soffice" type="normal"><maximized>yes</maximized></application>
  </applications>
</openbox_config>
