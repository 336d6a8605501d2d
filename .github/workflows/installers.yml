name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu that Qt's wheels run on, because the bundle needs the glibc that built it.
        os: [ubuntu-22.04, windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Build the bundle, smoke-test it and pack it
        run: python packaging/build.py

      - name: Install, smoke-test and remove the .deb
        if: runner.os == 'Linux'
        run: |
          sudo apt-get install --yes ./dist/*.deb
          build/tensorwood/environment/bin/python packaging/smoke.py /usr/bin
          sudo apt-get remove --yes tensorwood
          test ! -e /opt/tensorwood

      - name: Install, smoke-test and remove the Windows program
        if: runner.os == 'Windows'
        run: |
          $folder = "$env:LOCALAPPDATA\Programs\Tensorwood"
          Start-Process (Get-Item dist\*-setup.exe).FullName /S -Wait
          build\tensorwood\environment\Scripts\python packaging\smoke.py $folder
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          Start-Process "$folder\uninstall.exe" /S -Wait
          if (Test-Path "$folder\_internal") { throw "The uninstaller left $folder behind." }

      - name: Mount and smoke-test the disk image
        if: runner.os == 'macOS'
        run: |
          hdiutil attach -mountpoint "$RUNNER_TEMP/image" dist/*.dmg
          build/tensorwood/environment/bin/python packaging/smoke.py "$RUNNER_TEMP/image/Tensorwood.app/Contents/MacOS"
          hdiutil detach "$RUNNER_TEMP/image"

      - uses: actions/upload-artifact@v4
        with:
          name: tensorwood-${{ runner.os }}
          path: dist/
          compression-level: 0
