"""What a flow needs from the user. Answers come by callback, so no flow runs inside a nested event loop."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from tensorwood.model.phrases import listed
from tensorwood_gui.state.notices import Offer


class Asker(Protocol):
    """Cancelling any of these calls nothing."""

    def question(self, headline: str, detail: str, *offers: Offer, safe_first: bool = False) -> None:
        """Offer choices beside Cancel. Enter takes the first if it is safe, and otherwise cancels."""

    def words(self, headline: str, detail: str, given: Callable[[str], None]) -> None: ...

    def files(self, title: str, kinds: str, chosen: Callable[[list[Path]], object]) -> None: ...

    def file(self, title: str, kinds: str, chosen: Callable[[Path], None]) -> None: ...

    def folder(self, title: str, chosen: Callable[[Path], None]) -> None: ...

    def save_as(self, title: str, kinds: str, name: str, chosen: Callable[[Path], None]) -> None: ...


def ask_consent(ask: Asker, pickles: list[Path], agreed: Callable[[], None]) -> None:
    these = pickles[0].name if len(pickles) == 1 else f"these {len(pickles):,} files"
    paths = listed(pickles, most=10, joint="\n")
    ask.question(
        f"Do you trust {these}?",
        f"{paths}\n\n"
        "Opening a pickle runs whatever code its author put in it, with your access to files and the "
        "network. Go on only if you made it yourself, or trust the person who did.\n\n"
        "A file from skops.io.dump, or from a booster's own save_model, needs no such trust.",
        Offer("Trust and open", agreed),
    )
