"""Why a row, or a whole file, differs from the model."""

import enum
from dataclasses import dataclass


class Cause(enum.Enum):
    """Why a row differs. The value is how it reads in a table; JSON stores the name."""

    THRESHOLD_ROUNDING = "threshold rounding"
    STRICTNESS = "strictness"
    THRESHOLD = "another threshold or feature"
    MISSING_RULE = "missing-value rule"
    CATEGORY = "category"
    LEAF_VALUE = "leaf value"
    BASE_SCORE = "base score"
    AGGREGATION = "adding up the trees"
    TRANSFORM = "transform"
    LABEL_RULE = "label rule"
    FEATURE_NAMES = "feature names"
    CATEGORY_NAMES = "category names"
    CLASS_NAMES = "class names"
    PREPROCESSING = "preprocessing"
    OTHER_MODEL = "a different model"
    SURROUNDINGS = "the graph around the trees"
    BATCH_SIZE = "the size of the batch"
    READING = "Tensorwood's reading of the model"
    COLUMN = "the reference column"
    UNKNOWN = "not located"
    INPUT_ROUNDING = "float64 data rounded to float32"
    SUBNORMAL = "the device flushes subnormals"
    TIE = "tie within the bound"
    SUM_ROUNDING = "rounding within the bound"

    @property
    def is_fault(self) -> bool:
        return not self.alters_input and self not in (Cause.TIE, Cause.SUM_ROUNDING)

    @property
    def alters_input(self) -> bool:
        """The graph is right about the row as it sees it. That still fails a row of the user's own."""
        return self in (Cause.INPUT_ROUNDING, Cause.SUBNORMAL)


@dataclass(frozen=True)
class Problem:
    """A fault of the whole file, such as a missing output. Its first sentence can stand alone."""

    text: str
    cause: Cause | None = None


class Mismatch(Exception):
    """The converted graph does not fit the model at all. This is a verdict, not a refusal."""
