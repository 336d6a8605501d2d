"""The toolbar: the main job from left to right."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QToolBar

from tensorwood.conversion.options import AUTO, STRATEGIES
from tensorwood.runtime.devices import Device
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.icons import icon
from tensorwood_gui.state.navigation import MODEL_PAGES
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.theme import theme
from tensorwood_gui.views.commands import Commands
from tensorwood_gui.views.controls import combo, offer

# By command: the button's word and its icon.
_BUTTONS = {
    "open": ("Open", "open"),
    "data": ("Data", "data"),
    "options": ("Options", "options"),
    "convert": ("Convert", "convert"),
    "verify": ("Verify", "verify"),
    "benchmark": ("Benchmark", "speed"),
    "save": ("Save", "save"),
}
_DEVICES = {"cuda": "CUDA", "webgpu": "WebGPU", "openvino": "OpenVINO", "cpu": "CPU"}


class Toolbar(QToolBar):
    def __init__(self, document: Document, commands: Commands) -> None:
        super().__init__("Main")
        workspace = document.workspace
        self._workspace, self._navigation, self._commands = workspace, document.navigation, commands
        self._devices = document.shared.devices
        self.setObjectName("main")
        self.setMovable(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setIconSize(QSize(20, 20))
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.strategy = combo("Strategy", "How the trees become tensors. Options compares them.")
        self.strategy.activated.connect(lambda: workspace.set_options(strategy=self.strategy.currentData()))
        self.device = combo("Device", "Where checks and timings run.", 15)
        self.device.activated.connect(lambda: workspace.set_device(self.device.currentData()))
        self._add("open", "data")
        self.addSeparator()
        self._add_choice("&Strategy", self.strategy)
        self._add_choice("&Device", self.device)
        self._add("options")
        self.addSeparator()
        self._add("convert", "verify", "benchmark", "save")
        workspace.changed.connect(self._refresh)
        self._devices.changed.connect(self._refresh)
        document.navigation.changed.connect(self._mark_next_step)
        theme.changed.connect(self._mark_next_step)
        self._refresh()

    def _add(self, *names: str) -> None:
        for name in names:
            self._commands[name].setIconText(_BUTTONS[name][0])
            self.addAction(self._commands[name])
            self.widgetForAction(self._commands[name]).setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def _add_choice(self, name: str, box: QComboBox) -> None:
        label = text.label(name, muted=True)
        label.setContentsMargins(6, 0, 3, 0)
        label.setBuddy(box)
        self.addWidget(label)
        self.addWidget(box)

    def _refresh(self) -> None:
        space = self._workspace
        offer(self.strategy, {name: name for name in (AUTO, *STRATEGIES)}, space.options.strategy)
        found = {device.name: device for device in self._devices.found}
        best = gpu.name if (gpu := self._devices.gpu) else "cpu"
        words = {name: _device_words(name, found.get(name)) for name in _DEVICES}
        offer(self.device, {"auto": f"auto ({_DEVICES[best]})" if found else "auto"} | words, space.device)
        items = self.device.model()
        assert isinstance(items, QStandardItemModel)
        for device in self._devices.found:
            item = items.item(self.device.findData(device.name))
            item.setEnabled(device.available)
            item.setToolTip(text.tooltip(f"{device.description}. {in_window(device.advice)}".strip()))
        self._mark_next_step()

    def _mark_next_step(self) -> None:
        """One button stands out: the one that a newcomer needs now."""
        space, colours = self._workspace, theme.colours
        step, converted = "", space.converted
        if self._navigation.page in MODEL_PAGES and space.comparison.file is None:
            if converted is None or converted.options != space.options:
                step = "convert"
            elif space.unsaved and converted.checked and not converted.failure:
                step = "save"
        for name, (_, picture) in _BUTTONS.items():
            drawn = QIcon(icon(picture, colours.on_accent if name == step else colours.text))
            faint = icon(picture, colours.disabled).pixmap(self.iconSize(), self.devicePixelRatioF())
            drawn.addPixmap(faint, QIcon.Mode.Disabled)
            self._commands[name].setIcon(drawn)
            button, role = self.widgetForAction(self._commands[name]), "primary" if name == step else ""
            if button.objectName() != role:
                button.setObjectName(role)
                button.style().unpolish(button)
                button.style().polish(button)


def _device_words(name: str, device: Device | None) -> str:
    if device is None or (device.available and not device.software):
        return _DEVICES[name]
    return f"{_DEVICES[name]} ({'software' if device.available else 'absent'})"
