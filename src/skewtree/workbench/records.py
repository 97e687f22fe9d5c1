"""What the workbench keeps on disk, and takes from the page."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from skewtree.model.format import Edit

Share = Annotated[float, Meta(ge=0, lt=1)]


class Record(Struct, forbid_unknown_fields=True):
    pass


class ReadSettings(Record):
    """The keywords of `read_table`."""

    sheet: list[str] = []
    header: int | bool | None = None
    skip_rows: list[int] = []
    keep_footer: bool = False
    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    na: list[str] = []
    not_na: list[str] = []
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
    """How a table is read and divided, and what things cost."""

    reading: ReadSettings
    target: str | None = None
    weight: str | None = None
    held_out: Share = 0.25
    test: Share = 0.0
    costs: Literal["balanced", "equal", "matrix"] = "balanced"
    #: `matrix[truth][prediction]`, by the labels' spelling.
    matrix: dict[str, dict[str, float]] = {}
    prices: dict[str, Price] = {}

    def prices_like(self, other: "Setup") -> bool:
        """Whether the held-out costs of the two are of the same rows, in the same unit."""
        return replace(self, reading=other.reading) == other and self.divides_like(other)

    def divides_like(self, other: "Setup") -> bool:
        """Whether `split_rows` draws the rows of both in the same order."""
        same_rows = replace(self.reading, kinds=other.reading.kinds) == other.reading
        return same_rows and self.target == other.target


class Guiding(Record):
    """The keywords of `Guide`."""

    ambiguity: float | None = None
    watch: dict[str, float] = {}
    top: Annotated[int, Meta(ge=1, le=50)] = 5
    per_column: bool = True


class MethodChoice(Record):
    mode: Literal["automatic", "manual", "tuned", "guided"] = "automatic"
    name: str = "auto"
    #: Only those that differ from the method's own.
    parameters: dict[str, Any] = {}
    grid: dict[str, list[Any]] = {}
    guiding: Guiding | None = None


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
    #: `Guide.steps`, while growth is being guided.
    steps: list[tuple[tuple[int, ...], bool, bool]] | None = None
    tuning: list[dict[str, Any]] = []
    #: For the list of trees.
    leaves: int = 0
    held_out_cost: float | None = None


class Saved(Record):
    """A project's file."""

    name: str
    has_table: bool
    setup: Setup
    method: MethodChoice
    attempts: list[Attempt] = []
    shown: int | None = None
    #: A digest of each tree that has been tested on the final test part.
    tested: list[str] = []
