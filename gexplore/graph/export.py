"""The networkx view of a graph, and the file formats that networkx writes."""

import io
from typing import Any

import networkx as nx

from gexplore.base.text import printable
from gexplore.graph.graph import Graph, Node

_MAX_LITERAL = 60


def to_networkx(graph: Graph) -> Any:
    view = nx.MultiDiGraph()
    for index, node in enumerate(graph.nodes):
        view.add_node(
            index,
            kind=node.kind.name.lower(),
            label=_label(node),
            file=printable(node.file),
            line=node.line,
            pieces=" ".join(node.pieces),
        )
    for index, (source, destination, kind) in enumerate(graph.links):
        view.add_edge(source, destination, key=index, type=kind.name.lower())
    return view


def to_graphml(graph: Graph) -> bytes:
    file = io.BytesIO()
    nx.write_graphml(to_networkx(graph), file)
    return file.getvalue()


def to_dot(graph: Graph) -> bytes:
    view = to_networkx(graph)
    for _, attributes in view.nodes(data=True):
        for key in ("label", "file", "pieces"):  # unquoted, `<b>` is markup and `a:b` is a port
            escaped = attributes[key].replace("\\", "\\\\").replace('"', '\\"')
            attributes[key] = f'"{escaped}"'
    return str(nx.nx_pydot.to_pydot(view).to_string()).encode()


def _label(node: Node) -> str:
    literal = node.literal
    shown = (
        ""
        if literal is None
        else hex(literal)
        if type(literal) is int and abs(literal) > 1e60
        else repr(literal)
    )
    return f"{node.kind.name.lower()} {node.operator or node.name or shown[:_MAX_LITERAL]}".strip()
