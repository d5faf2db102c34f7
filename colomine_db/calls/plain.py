"""How to call the functions that are written in plain SQL, where their defaults stand."""

from colomine_db.options import NAME, RUN_ID, Option
from colomine_db.signatures import Signature

_MIN_CONFIDENCE = Option("min_confidence", "double precision", "The least confidence of a rule.")
_GRAPH_ID = Option("graph_id", "bigint", "A stored graph.", required=True)

RULES = Signature("rules", "Lists a run's rules.", (RUN_ID, _MIN_CONFIDENCE))
DROP_RUN = Signature("drop_run", "Deletes a run.", (RUN_ID,))
DROP_DATASET = Signature("drop_dataset", "Deletes a dataset.", (NAME,))
DROP_GRAPH = Signature("drop_graph", "Deletes a graph.", (_GRAPH_ID,))
