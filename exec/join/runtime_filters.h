/*
 * The run-time filters (exec/runtime_filter.h) that a join passes down to its inputs.
 *
 * A filter from above goes to the side that has its column, unless dropping a row of that side
 * would turn a row of the other into an unmatched one. The join also adds filters of its own, which
 * let the probe side's scan drop the rows whose keys are not in the table.
 */
#pragma once

#include "exec/join/build.h"

Status join_filters_for_build(const JoinSpec *spec, const RuntimeFilter *filters,
                              const RuntimeFilter **forwarded);
Status join_filters_for_probe(const JoinSpec *spec, const RuntimeFilter *filters,
                              const RuntimeFilter **forwarded);

/* Add the join's own. The first pass's build rows must still be in their partitions. */
Status join_filters_make(const JoinPass *pass, const RuntimeFilter **filters, Error *err);
