"""The JSON document that holds a model. These types are the format: change them with `VERSION`."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from skewtree.costs.matrix import CostKind
from skewtree.data.schema import Column, Level
from skewtree.model.recipe import Recipe

NAME = "skewtree"
VERSION = 2

Amount = Annotated[float, Meta(ge=0, le=1e300)]
Position = Annotated[int, Meta(ge=0, le=2**31 - 1)]


class Header(Struct):
    """What every version starts with."""

    format: str = ""
    version: int = 0


class Part(Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Threshold(Part, tag="threshold"):
    column: str
    value: float


class Levels(Part, tag="levels"):
    column: str
    groups: Annotated[list[list[Level]], Meta(min_length=2)]


class IsMissing(Part, tag="is_missing"):
    column: str


class Linear(Part, tag="linear"):
    terms: Annotated[list[tuple[float, str]], Meta(min_length=1)]
    value: float


Condition = Threshold | Levels | IsMissing | Linear


class Surrogate(Part):
    condition: Threshold | Levels
    flipped: bool = False


class Split(Part):
    condition: Condition
    children: list[Position]
    gain: Amount
    missing: Position | None = None
    surrogates: list[Surrogate] = []
    spread: bool = False


class Clause(Part, kw_only=True):
    """One condition of a rule, on a column or on a weighted sum of columns."""

    subject: str | Annotated[list[tuple[float, str]], Meta(min_length=1)]
    #: The numbers or the levels that pass. With none of these, every value does.
    above: float | None = None
    up_to: float | None = None
    levels: list[Level] | None = None
    #: Whether levels that training never saw pass, and whether a missing value does.
    unseen: bool = False
    missing: bool = False
    #: In a rule, by class, the training weight that meets this condition and the earlier ones.
    weights: list[Amount] = []


Points = Annotated[int, Meta(ge=-(10**9), le=10**9)]


class Band(Part):
    conditions: Annotated[list[Clause], Meta(min_length=1, max_length=2)]
    points: Points


class Item(Part):
    bands: Annotated[list[Band], Meta(min_length=1)]
    #: The training rows and their weight by band, and last those in no band, and by class.
    counts: list[list[Amount]]
    weights: list[list[Amount]]


class Card(Part):
    """A scorecard. Node `i + 1` takes the totals up to `edges[i]`, and the last node the rest."""

    questions: Position
    base: Points
    items: list[Item]
    edges: list[Points]


class Node(Part):
    counts: list[Amount]
    weights: list[Amount]
    #: The probabilities, or the predicted number.
    values: list[float]
    #: A position in the classes.
    decision: Position
    split: Split | None = None
    locked: bool = False
    #: Whether a person set the decision.
    overridden: bool = False
    #: In a rule set, every node after the first is a rule. The last has an empty list.
    conditions: list[Clause] | None = None
    #: In a scorecard's first node.
    card: Card | None = None


class Edit(Part):
    """One call of an `Editor`. `node` is its number in the tree before that edit."""

    action: Literal[
        "split", "collapse", "regrow", "lock", "unlock", "override", "set_points", "move_cut"
    ]
    node: Position
    words: str
    arguments: dict[str, Any] = {}


class Costs(Part):
    kind: CostKind
    matrix: list[list[float]]
    #: The matrix's columns, if they are not the classes. A node's `decision` is then one of these.
    actions: list[str] = []


class Rule(Part):
    loss: list[list[Annotated[float, Meta(ge=-1e150, le=1e150)]]]
    flagged: Position | None = None
    threshold: float = 0.0
    account: list[str] = []


class Test(Part):
    column: str
    price: Amount
    discounted: Amount
    group: Position | None = None


#: A numeric column's reference distribution has at most one bin more than this.
MOST_EDGES = 9


class Distribution(Part):
    """The training rows' shares of one column's cells, of which the last is for missing values.

    Before it come the bins up to each of the `edges` and above the last. A column with levels has
    a cell for each of `levels`, one for its other levels, and one for those not seen before.
    """

    column: str
    shares: list[Annotated[float, Meta(ge=0, le=1)]]
    edges: Annotated[list[float], Meta(max_length=MOST_EDGES)] = []
    levels: list[Level] = []


class Reference(Part):
    """What monitoring compares new rows with."""

    #: How many rows of equal weight the training rows were worth, and how many came in a group.
    rows: Amount
    clumping: Annotated[float, Meta(ge=1, le=1e300)]
    columns: list[Distribution]


class Contents(Part, kw_only=True):
    """The fields that every version has."""

    format: str
    version: int
    target: str | None
    classes: list[Level]
    costs: Costs
    rule: Rule
    unseen: Literal["default", "error"]
    stops: dict[str, int]
    notices: list[str]
    named: bool
    columns: Annotated[list[Column], Meta(min_length=1)]
    nodes: Annotated[list[Node], Meta(min_length=1)]
    #: The nodes of the automatic method's best trees of other sizes.
    other_sizes: list[Annotated[list[Node], Meta(min_length=1)]]
    #: None if the columns have no prices.
    tests: list[Test] | None
    findings: dict[str, list[dict[str, bool | int | float]]]
    edits: list[Edit] = []


class Document(Contents, kw_only=True):
    recipe: Recipe
    #: One for each of `other_sizes`, where each size has its own threshold.
    other_rules: list[Rule] = []
    reference: Reference | None = None


class Damage(Exception):
    """A model file is not valid. The message says what is wrong with it."""
