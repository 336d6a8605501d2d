; A per-user installer: it asks for no administrator and writes only to the user's own profile.
; packaging/windows.py defines VERSION, BUNDLE (the folder to pack) and OUTPUT.

Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor lzma
Name "Tensorwood"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Tensorwood"

!include LogicLib.nsh
!include MUI2.nsh

!define WINDOW "$INSTDIR\tensorwood-gui.exe"
!define CLASSES "Software\Classes"
!define FILE_TYPE "Tensorwood.Model"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Tensorwood"

!define MUI_FINISHPAGE_RUN "${WINDOW}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE "English"

!macro EachExtension ACTION
  !insertmacro ${ACTION} ".onnx"
  !insertmacro ${ACTION} ".ubj"
  !insertmacro ${ACTION} ".cbm"
  !insertmacro ${ACTION} ".skops"
  !insertmacro ${ACTION} ".json"
  !insertmacro ${ACTION} ".txt"
  !insertmacro ${ACTION} ".model"
!macroend

; Listed under "Open with", without becoming the default for the type.
!macro Offer EXTENSION
  WriteRegStr HKCU "${CLASSES}\${EXTENSION}\OpenWithProgids" "${FILE_TYPE}" ""
!macroend

!macro Withdraw EXTENSION
  DeleteRegValue HKCU "${CLASSES}\${EXTENSION}\OpenWithProgids" "${FILE_TYPE}"
!macroend

!macro TellExplorer
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)" ; SHCNE_ASSOCCHANGED
!macroend

; A running program cannot be deleted, which stops an upgrade or removal before any library goes.
!macro DeleteOrStop PROGRAM
  ClearErrors
  Delete "${PROGRAM}"
  ${If} ${Errors}
    MessageBox MB_ICONSTOP "Tensorwood is running. Close it and try again." /SD IDOK
    Abort
  ${EndIf}
!macroend

!macro RemoveProgram
  !insertmacro DeleteOrStop "$INSTDIR\tensorwood.exe"
  !insertmacro DeleteOrStop "${WINDOW}"
  RMDir /r "$INSTDIR\_internal"
!macroend

Section
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "${BUNDLE}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Tensorwood.lnk" "${WINDOW}"

  WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}" "" "Tree ensemble model"
  WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\DefaultIcon" "" "${WINDOW},0"
  WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\Application" "ApplicationName" "Tensorwood"
  WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\shell\open\command" "" '"${WINDOW}" "%1"'
  !insertmacro EachExtension Offer
  !insertmacro TellExplorer

  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayName" "Tensorwood"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayIcon" "${WINDOW}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "UninstallString" '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" "QuietUninstallString" '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoModify" 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoRepair" 1
SectionEnd

Section "Uninstall"
  !insertmacro RemoveProgram
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\Tensorwood.lnk"
  !insertmacro EachExtension Withdraw
  DeleteRegKey HKCU "${CLASSES}\${FILE_TYPE}"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  !insertmacro TellExplorer
SectionEnd
