"""Trees that see no target: a random column and a random cut at each node.

The deep grower would spend nearly all of its time on what these trees do not need. It ranks every row of the table,
where an isolation tree reads 256, and it tallies and scores a target at each node. Here nothing is compared, so a
split is two passes over raw values, and nodes go straight into the table in level order.
"""
