"""`tensorwood devices`"""

import argparse

from tensorwood.cli import console, options
from tensorwood.runtime.devices import choose, devices
from tensorwood.runtime.diagnostics import diagnostics

JSON_VERSION = 1
_FIELDS = ("name", "provider", "description", "available", "software", "is_gpu", "advice")


def add(commands: options.Commands) -> None:
    parser = options.add_command(commands, "devices", "list the devices, and say how to get a GPU going")
    form = parser.add_mutually_exclusive_group()
    options.add_json(form)
    form.add_argument(
        "--diagnostics", action="store_true", help="print versions, devices and the log, for a bug report"
    )


def run(arguments: argparse.Namespace) -> int:
    found, automatic = devices(), choose("auto")
    if arguments.diagnostics:
        console.say(diagnostics(found))
    elif arguments.json:
        listed = [{field: getattr(device, field) for field in _FIELDS} for device in found]
        console.say_json(
            {
                "format": "tensorwood-devices",
                "version": JSON_VERSION,
                "auto": automatic.name,
                "devices": listed,
            }
        )
    else:
        states = ["available" if device.available else "not available" for device in found]
        console.say_table(
            [(each.name, state, each.description) for each, state in zip(found, states, strict=True)]
        )
        console.say()
        if automatic.is_gpu:
            console.say(f"--device auto uses {automatic.description}.")
        elif found[-1].available:
            console.say("No GPU is in use: --device auto uses the CPU, where everything works.")
        for device in found:
            if device.oddities:
                console.say(f"{device.name}: Measured: {' and '.join(device.oddities)}.")
            if device.advice:
                console.say(f"{device.name}: {device.advice}")
    return 0
