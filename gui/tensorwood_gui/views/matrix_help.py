"""The built-in explanation of C, D and V."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QVBoxLayout, QWidget

from tensorwood_gui.theme import theme

_PAGE = """
<style>
  td, th {{ padding: 4px 12px; text-align: center }}
  th {{ font-weight: normal; color: {muted} }}
  .name {{ text-align: left }}
  .left {{ background: {left} }} .right {{ background: {right} }}
  .lit {{ background: {lit}; font-weight: 600 }}
</style>
<h2>A tree as three matrices</h2>
<p>A GPU is slow at following branches and fast at multiplying matrices. So every split is tested at once, and
arithmetic then finds the one leaf whose path agrees with all the answers.</p>
<p>Take a tree with two splits. If <i>income ≤ 50</i> fails, the row goes right, to leaf 2. If it holds,
<i>age ≤ 30</i> chooses between leaf 0 on the left and leaf 1 on the right.
Our row has income 40 and age 45.</p>
<table align="center" cellspacing="2">
  <tr><th></th><th><b>P</b></th><th></th><th>leaf 0</th><th>leaf 1</th><th>leaf 2</th></tr>
  <tr><td class="name">income ≤ 50</td><td class="lit">1</td><td rowspan="2" valign="middle"><b>C</b></td>
    <td class="left">+1</td><td class="left">+1</td><td class="right">−1</td></tr>
  <tr><td class="name">age ≤ 30</td><td>0</td><td class="left">+1</td><td class="right">−1</td><td>0</td></tr>
  <tr><td colspan="2"></td><td><b>P·C</b></td><td>1</td><td class="lit">1</td><td>−1</td></tr>
  <tr><td colspan="2"></td><td><b>D</b></td><td>2</td><td class="lit">1</td><td>0</td></tr>
  <tr><td colspan="2"></td><td><b>E</b></td><td>0</td><td class="lit">1</td><td>0</td></tr>
  <tr><td colspan="2"></td><td><b>V</b></td><td>0.2</td><td class="lit">0.5</td><td>0.9</td></tr>
</table>
<p><b>P</b> holds the row's answers: 1 where a split sends it left.<br>
<b>C</b> is the tree's shape: +1 where a leaf lies left of a split, −1 where right, 0 off its path.<br>
<b>D</b> counts the left turns on the way to each leaf.<br>
<b>E</b> is 1 where P·C equals D, which is true of exactly one leaf: the one that the row reaches.<br>
<b>V</b> holds the leaves' values, so the tree's score is E·V, here 0.5.</p>
<p>The trees' scores are then combined, the base score is added and the model's transform is applied. C grows
with splits × leaves, so for deep trees Tensorwood saves another encoding that reaches the same leaves.</p>
"""


class MatrixHelp(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("What C, D and V mean")
        self._page = QTextBrowser()
        self._page.setAccessibleName("Explanation of C, D and V")
        self._page.document().setDocumentMargin(18)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self._page)
        layout.addWidget(buttons)
        self.resize(self.fontMetrics().averageCharWidth() * 120, self.fontMetrics().lineSpacing() * 37)
        theme.changed.connect(self._write)
        self._write()

    def _write(self) -> None:
        colours = theme.colours
        self._page.setHtml(
            _PAGE.format(
                muted=colours.muted,
                left=colours.tint(colours.left, 0.25),
                right=colours.tint(colours.right, 0.25),
                lit=colours.tint(colours.path, 0.35),
            )
        )
