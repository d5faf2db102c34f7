"""What `significant` does differently under a time window or along a network."""

from dataclasses import replace
from typing import Any

import numpy as np

from colomine_db.analyses.neighbor_options import ANCHOR_DISTANCE, settle_time_and_network
from colomine_db.analyses.neighborhoods import Neighborhood
from colomine_db.database.connection import Connection
from colomine_db.database.source import Source
from colomine_db.engine.profile import distances_worth_trying
from colomine_db.engine.runtime import Runtime
from colomine_db.engine.significance.linked import Linked, by_number
from colomine_db.engine.significance.nulls import NullModel, Permutation
from colomine_db.engine.significance.plan import Plan
from colomine_db.engine.significance.scales import ladder
from colomine_db.errors import InputError


def settle(connection: Connection, options: dict[str, Any]) -> bool:
    """Tell whether either applies, having refused the options that would not go with it."""
    settle_time_and_network(connection, options)
    given = [name for name in ("time_window", "network") if options[name] is not None]
    if given and options["null_model"] != "permutation":
        raise InputError(
            f"{given[0]} needs the permutation null",
            detail="The others move points freely in the plane, and know no times or lines.",
            hint="Set null_model to permutation.",
        )
    if given and options["scale_range"] != Plan.scale_range:
        raise InputError(f"scale_range does not apply to {given[0]}", hint="Give max_distance.")
    return bool(given)


def neighbor_options(options: dict[str, Any], distance: float | None) -> dict[str, Any]:
    """Return a run's options as those of its neighbours at one distance."""
    rule = "network" if options["neighborhood"] == "network" else ANCHOR_DISTANCE
    return options | {"neighborhood": rule, "distance": distance, "shape": "clique"}


def with_distances(plan: Plan, source: Source, runtime: Runtime) -> Plan:
    """Links are found before any is tested, so all patterns share a ladder of distances."""
    if plan.distances:
        return plan
    longest = plan.max_distance
    if longest is None:
        if not (suggested := distances_worth_trying(source.instances, runtime)):
            raise InputError("the data suggest no distance to test", hint="Give max_distance.")
        longest = suggested[-1]
        runtime.notify(f"testing distances up to {longest:g}", "max_distance sets another limit.")
    return replace(plan, distances=np.unique(longest * ladder(plan.scales)).tolist())


def neighborhood(
    connection: Connection, source: Source, plan: Plan, options: dict[str, Any], runtime: Runtime
) -> Neighborhood:
    assert plan.distances
    settings = neighbor_options(options, plan.distances[-1])
    found = Neighborhood.of(connection, source, settings, runtime)
    options["max_snap"] = settings["max_snap"]
    return found


def on_links(
    neighborhood: Neighborhood, null: NullModel, plan: Plan, runtime: Runtime
) -> tuple[NullModel, Linked]:
    """Return the same permutations as orders of numbered places, and the meter for those."""
    sites = by_number(null.sites)
    delegates = np.empty(len(sites.places), np.int64)
    delegates[sites.place_of_instance] = np.arange(len(sites.place_of_instance))
    links = neighborhood.links(delegates, runtime)
    assert links and plan.distances
    pairs = neighborhood.linked_pairs(links, delegates, runtime)
    meter = Linked(sites, pairs, links.lengths_between(pairs), plan.distances)
    return Permutation(sites, null.seed), meter
