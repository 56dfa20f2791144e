import networkx as nx
import pydot

import gexplore
from gexplore.graph.schema import EdgeType, NodeKind

SOURCE = """
raise SystemExit("never run")
def _limit(): return 10
def clamp(maxValue):
    bound = _limit()
    if maxValue > bound:
        return '"<b>\\0 a:b'
    return maxValue
"""


def test_the_graph_has_each_kind_of_edge_where_it_belongs(write_target):
    graph = gexplore.program_graph(write_target(SOURCE))
    nodes = graph.nodes
    edges = {(kind, nodes[a].kind, nodes[b].kind, nodes[b].line) for a, b, kind in graph.links}
    assert edges >= {
        (EdgeType.SYNTAX, NodeKind.IF, NodeKind.COMPARISON, 5),
        (EdgeType.CONTROL_FLOW, NodeKind.ASSIGN, NodeKind.IF, 5),
        (EdgeType.CONTROL_DEPENDENCE, NodeKind.BRANCH, NodeKind.RETURN, 6),
        (EdgeType.DATA_FLOW, NodeKind.PARAMETER, NodeKind.NAME, 7),
        (EdgeType.CALL, NodeKind.CALL, NodeKind.FUNCTION, 2),
    }
    assert [node.pieces for node in nodes if node.kind == NodeKind.PARAMETER] == [["max", "value"]]
    assert 10 in [node.literal for node in nodes]
    assert ">" in [node.operator for node in nodes]


def test_its_branches_are_the_ones_that_fuzzing_counts():
    graph = gexplore.program_graph("textwrap")
    report = gexplore.fuzz("textwrap", runs=1, policy="heuristic")
    assert sum(node.kind == NodeKind.BRANCH for node in graph.nodes) == report.total > 50


def test_exports_open_and_keep_text_as_text(command, write_target, workspace):
    result = command("graph", write_target(SOURCE), "--graphml", "g.xml", "--dot", "g.dot")
    exported = nx.read_graphml(workspace / "g.xml")
    assert result.stdout.startswith(f"{len(exported)} nodes, {exported.number_of_edges()} edges")
    assert "text '\"<b>\\x00 a:b'" in nx.get_node_attributes(exported, "label").values()
    (dot,) = pydot.graph_from_dot_file(workspace / "g.dot")
    assert len(dot.get_edges()) == exported.number_of_edges()
