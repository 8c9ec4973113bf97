from sailplane.engine.store.edges import Edge, users_of
from sailplane.manifests.keys import KindKey


class _Edges:
    def __init__(self, edges):
        self.keys, self.read = sorted(edge.adding(user).key for edge, user in edges), 0

    def query(self, partition, *, prefix="", page_size=0):
        for key in self.keys:
            if key.pk == partition and key.sk.startswith(prefix):
                self.read += 1
                yield key._asdict()


def test_looking_for_a_targets_parts_reads_one_edge_of_its_many_users():
    named = KindKey("example.org", "Thing").named
    parts = [("completes", named("part")), ("promises", named("promise"))]
    users = [("uses", named(f"user-{number}")) for number in range(100)]
    table = _Edges((Edge(relation, "shared"), user) for relation, user in parts + users)

    assert list(users_of(table, "shared", "completes", "promises")) == parts
    assert table.read == 3
    assert sorted(users_of(table, "shared", "uses", "completes")) == sorted([parts[0], *users])
