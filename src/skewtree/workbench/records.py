"""What the workbench keeps on disk, and takes from the page."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from skewtree.model.format import Edit

Share = Annotated[float, Meta(ge=0, lt=1)]
Mode = Literal["automatic", "scorecard", "rules", "manual", "tuned", "guided"]
#: `Guide.steps`.
Steps = list[tuple[tuple[int, ...], bool, bool]]


class Record(Struct, forbid_unknown_fields=True):
    pass


def patched[AnyRecord: Record](record: AnyRecord, changes: dict[str, Any]) -> AnyRecord:
    """Apply a JSON merge patch (RFC 7386), in which null puts a value back to its default.

    The page sends only the value that changed, so that one tab does not undo another's.
    """
    return msgspec.convert(_merged(msgspec.to_builtins(record), changes), type(record))


def _merged(old: Any, changes: Any) -> Any:
    if not isinstance(changes, dict):
        return changes
    old = old if isinstance(old, dict) else {}
    new = old | {name: _merged(old.get(name), each) for name, each in changes.items()}
    return {name: each for name, each in new.items() if changes.get(name, "") is not None}


class ReadSettings(Record):
    """The keywords of `read_table`."""

    sheet: list[str] = []
    header: int | bool | None = None
    skip_rows: list[int] = []
    skip_uneven: bool = False
    keep_footer: bool = False
    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    na: list[str] = []
    not_na: list[str] = []
    same_unit: list[str] = []
    spellings: str | None = None
    kinds: dict[str, str | list[str]] = {}

    def given(self) -> dict[str, Any]:
        blank = ReadSettings()
        fields = ((name, getattr(self, name)) for name in self.__struct_fields__)
        return {name: value for name, value in fields if value != getattr(blank, name)}


class Price(Record):
    price: float = 0.0
    group: str = ""
    discounted: float | None = None


class Setup(Record):
    """How a table is read and divided, and what things cost. Classes go by their spelling."""

    reading: ReadSettings
    target: str | None = None
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    count: str | None = None
    held_out: Share = 0.25
    test: Share = 0.0
    costs: Literal["balanced", "equal", "matrix", "rows"] = "balanced"
    actions: list[str] = []
    capacity: dict[str, float] = {}
    #: `matrix[truth][decision]`.
    matrix: dict[str, dict[str, float]] = {}
    #: The column with each row's cost of a decision.
    row_costs: dict[str, str] = {}
    prices: dict[str, Price] = {}
    risk: str | None = None
    monotone: dict[str, Literal[1, -1]] = {}


class Guiding(Record):
    """The keywords of `Guide`."""

    ambiguity: float | None = None
    watch: dict[str, float] = {}
    top: Annotated[int, Meta(ge=1, le=50)] = 5
    per_column: bool = True


class MethodChoice(Record):
    mode: Mode = "automatic"
    name: str = "auto"
    #: Only those that differ from the method's own.
    parameters: dict[str, Any] = {}
    grid: dict[str, list[Any]] = {}
    guiding: Guiding | None = None


class Review(Record):
    """The segments to look at, and the present policy: a `column`, or another `tree`."""

    by: str | None = None
    reference: str | None = None
    column: str | None = None
    tree: int | None = None
    #: The decision that each of the column's values stands for.
    meanings: dict[str, str] = {}


class Codes(Record):
    """A table of reason codes, and the name of its file."""

    name: str
    lines: list[dict[str, str | None]]


class Scoring(Record):
    """What a scored file is to hold. With `top`, it is a work queue for an `action`."""

    reasons: bool = False
    top: Annotated[int, Meta(ge=1)] | None = None
    action: str | None = None
    amount: str | None = None


class Attempt(Record):
    """One tree: how it came about, and what was done to it since."""

    number: int
    title: str
    setup: Setup
    #: None for a saved model, which is `source`. It is `editable` once it is counted on the table.
    method: MethodChoice | None
    source: str = ""
    editable: bool = True
    #: Including those that are undone, which come after the first `n_done`.
    edits: list[Edit] = []
    n_done: int = 0
    #: While growth is being guided, and once that has ended.
    steps: Steps | None = None
    last_steps: Steps | None = None
    tuning: list[dict[str, Any]] = []
    #: The cross-validated lines of `tradeoff`, and the size that was picked from them.
    sizes: list[dict[str, Any]] = []
    size: int | None = None
    #: Names the rows of its final test. Empty in work of 0.1.0, which did not record them.
    test_rows: str = ""
    #: For the list of trees. A card's `leaves` are its questions. `measure` names the cost.
    leaves: int = 0
    held_out_cost: float | None = None
    measure: str = ""
    form: Literal["tree", "rules", "card"] = "tree"


class Saved(Record):
    """A project's file."""

    name: str
    has_table: bool
    #: As the user gave it, so it may name columns that the table does not have just now.
    setup: Setup
    method: MethodChoice
    attempts: list[Attempt] = []
    shown: int | None = None
    #: For each use of a final test: the tree's digest, and then its `test_rows`.
    tested: list[str] = []
    #: By entry of `tested`, how many trees there were by then.
    trees_when_tested: dict[str, int] = {}
    #: Those of other sheets and targets, the latest last, and those of other ways to fit.
    other_setups: list[Setup] = []
    other_methods: dict[Mode, MethodChoice] = {}
    review: Review = msgspec.field(default_factory=Review)
    codes: Codes | None = None
