"""C targets, built with the real compiler and run in real processes."""

import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

import gexplore
from gexplore import BuildOptions

EXAMPLE = Path(__file__).parents[1] / "examples" / "records.c"
HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ["assert", "stdbool", "stdint", "stdio", "stdlib", "string", "unistd"]
)
COMPILERS = [name for name in ("gcc", "clang") if shutil.which(name)]


@pytest.fixture
def explore(write_target):
    def run(source, **options):
        path = write_target(HEADERS + source, "target.c")
        return gexplore.fuzz(path, **{"seed": 0, "runs": 1500, "policy": "heuristic", **options})

    return run


def harness(body):
    return (
        f"int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {{\n{body}\nreturn 0; }}\n"
    )


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_examples_mistakes_are_found_and_each_reproduces_alone(command, compiler):
    shutil.copy(EXAMPLE, "my records.c")
    options = ["--runs=20000", "--policy=heuristic", "--json=report.json", "--emit-tests=again.c"]
    planted = {
        ("stack-buffer-overflow", "my records.c:18"),
        ("heap-buffer-overflow", "my records.c:27"),
        ("heap-use-after-free", "my records.c:37"),
    }
    for seed in range(12):  # no branch leads to the first, so it may take a few runs
        result = command("fuzz", "my records.c", *options, "--seed", seed, CC=compiler)
        assert result.returncode == 1, result.stderr
        findings = json.loads(Path("report.json").read_text())["findings"]
        if not (missed := planted - {(f["exception"], f["location"]) for f in findings}):
            break
    assert not missed
    subprocess.run(Path("again.c").read_text().split("\n")[2][2:], shell=True, check=True)
    for number, finding in enumerate(findings, 1):
        ended = subprocess.run(["./reproduce", str(number)], capture_output=True, text=True)
        assert ended.returncode
        assert finding["location"] in ended.stderr.partition("\n")[2]


def test_each_kind_of_failure_is_told_apart_and_fuzzing_goes_on(explore):
    report = explore(
        """
        void *volatile kept;
        void faults(int n) {
            if (n == 101) kept = malloc(9), kept = 0;
            if (n == 202) kept = (void *)(long)(100 / (n - 202));
            if (n == 303) for (;;) kept = 0;
            if (n == 404) kept = malloc(1L << 40);
            if (n == 505) abort();
            if (n == 606) kept = (void *)(long)(n * 100000000);
            if (n == 707) assert(n < 0);
            if (n == 808) exit(3);
        }
        """,
        timeout=0.3,
    )
    assert {f.call: (f.kind, f.exception, f.status) for f in report.findings} == {
        "faults(101)": ("crash", "leak", "confirmed"),
        "faults(202)": ("crash", "integer-divide-by-zero", "confirmed"),
        "faults(303)": ("hang", "", "confirmed"),
        "faults(404)": ("memory", "out-of-memory", "confirmed"),
        "faults(505)": ("crash", "SIGABRT", "confirmed"),
        "faults(606)": ("crash", "signed-integer-overflow", "confirmed"),
        "faults(707)": ("crash", "assertion", "confirmed"),
    }
    assert {f.traceback[-1].function for f in report.findings} == {"faults"}
    assert report.executions == 1500


def test_a_driver_keeps_to_what_a_prototype_asks(explore):
    report = explore("""
        typedef struct { int items[4]; size_t count; size_t pos; } stack;
        struct node { int value; struct node *next; };
        int sum(int n, const short *values) { int s = 0; while (n-- > 0) s += values[n]; return s; }
        int dot(const signed char *a, const signed char *b, size_t n) { return n ? a[n - 1] + b[n - 1] : 0; }
        void copy(char *dst, const char *src) { strcpy(dst, src); }
        void split(double x, int *whole, char **rest) { *whole = x > 0; *rest = strdup("a"); }
        int fill(char *out, size_t *capacity) { memset(out, 1, *capacity); return *capacity > 2; }
        char *twin(const char *text) { return strdup(text); }
        void take(char *owned) { free(owned); }
        int top(const stack *s) { return s->count ? s->items[s->count - 1] ^ s->items[s->pos] : 0; }
        int last(const struct node *list) { while (list->next) list = list->next; return list->value; }
        int share(int parts) { assert(parts > 0); return 100 / parts; }
        int pixel(const uint8_t *image, unsigned x) { return image[x]; }
        int maybe(const char *name) { if (!name) return 0; return name[0]; }
        typedef struct { int used_so_far; } ring;
        void ring_init(ring *r) { r->used_so_far = 1; }
        int ring_share(ring *r) { return 8 / r->used_so_far; }
        int peek(const struct node *one, int *out_len) { return *out_len = one->value; }
        int span(const char *text, size_t n) { size_t at = 0; while (text[at] && at < n) at++; return at; }
        int call(int (*callback)(int)) { return callback(1); }
    """)
    assert [finding.call for finding in report.findings] == []
    assert report.notes == ["Skipped call: could not build `function pointer`"]
    assert next(f.covered for f in report.functions if f.name == "maybe") == 2


@pytest.mark.parametrize("sanitize", ["none", "address"])
def test_operands_of_comparisons_switches_and_text_calls_lead_the_way(explore, sanitize):
    body = """
        uint32_t magic; char word[8] = {0};
        if (size < 16 || memcmp(data, "GIF8", 4)) return 0;
        memcpy(&magic, data + 4, 4), memcpy(word, data + 9, 7);
        if (magic != 0xC0DE1234u) return 0;
        switch (data[8]) { case 3: return 0; case 0xB7: if (!strcmp(word, "sesame!")) *(volatile int *)8 = 0; }
    """
    report = explore(harness(body), build=BuildOptions(sanitize=sanitize), runs=20_000)
    ((finding),) = report.findings
    assert (finding.exception, finding.location) == ("SIGSEGV", "target.c:14")
    assert Path(finding.input).read_bytes() == b"GIF8\x34\x12\xde\xc0\xb7sesame!"


def test_a_harness_is_initialised_and_may_refuse_an_input(explore):
    source = "int ready; int LLVMFuzzerInitialize(int *c, char ***v) { return ready = 1; }\n"
    report = explore(source + harness("assert(ready); if (size && data[0] == 'x') return -1;"))
    assert report.findings == []
    assert not any(f.read_bytes().startswith(b"x") for f in Path(".gexplore/corpus").iterdir())


@pytest.mark.parametrize("opened", ["stdin", 'fopen(argv[1], "r")'])
def test_a_program_reads_its_input_and_starts_afresh_each_time(explore, opened):
    report = explore(
        f"""
        static int runs;
        int main(int argc, char **argv) {{
            char line[8];
            FILE *file = {opened};
            assert(!runs++);
            if (!fgets(line, sizeof line, file)) exit(1);
            if (!strncmp(line, "boom", 4)) abort();
            return fclose(file);
        }}
        """,
        runs=60,
    )
    assert [Path(finding.input).read_bytes() for finding in report.findings] == [b"boom"]


def test_native_code_is_contained(explore, workspace):
    precious = workspace / "precious"
    precious.write_text("kept")
    mode = precious.stat().st_mode
    with socket.create_server(("127.0.0.1", 0)) as server:
        report = explore(
            f"""
            #include <arpa/inet.h>
            #include <sys/stat.h>
            void harm(void) {{
                struct sockaddr_in to = {{AF_INET, htons({server.getsockname()[1]}), {{htonl(0x7f000001)}}}};
                if (!unlink("{precious}") || !chmod("{precious}", 0) || fopen("{precious}", "w")) abort();
                if (!connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&to, sizeof to)) abort();
                if (fork() >= 0) abort();
            }}
            """,
            runs=5,
        )
    assert (report.findings, report.covered) == ([], 5)
    assert (precious.read_text(), precious.stat().st_mode) == ("kept", mode)


def test_with_no_landlock_only_a_harness_runs_unless_the_user_opts_in(explore):
    source = "int f(int n) { return n > 3 ? 5 : abs(n % 2); }"
    with pytest.raises(gexplore.TargetError, match="--allow-uncontained"):
        explore(source, use_kernel=False)
    assert explore(source, use_kernel=False, allow=gexplore.Allow(uncontained=True)).covered
    assert explore(harness('if (size > 3) puts("");'), use_kernel=False).covered == 2


def test_a_project_is_built_as_its_compilation_database_says(write_target, workspace):
    write_target("#define LIMIT (BASE + 7)\nint half(int);\n", "include/limit.h")
    write_target('#include "limit.h"\nint f(int n) { return n == LIMIT ? half(n) : 0; }', "a.c")
    write_target("int half(int n) { return 1 / (n - 4007); }\nint main(void) {}", "b.c")
    with pytest.raises(gexplore.TargetError, match=r"(?s)undefined.*half.*--source"):
        gexplore.fuzz("a.c", runs=1, build=BuildOptions(include=["include"], define=["BASE=1"]))
    database = [
        {
            "directory": str(workspace),
            "file": name,
            "command": f"cc -Iinclude -DBASE=4000 -c {name}",
        }
        for name in ("a.c", "b.c")
    ]
    Path("compile_commands.json").write_text(json.dumps(database))
    (finding,) = gexplore.fuzz("a.c", runs=100, policy="heuristic").findings
    assert (finding.call, finding.location) == ("f(4007)", "b.c:1")


def test_a_function_that_cannot_be_parsed_is_still_fuzzed_and_counted(explore):
    report = explore("""
        int odd(int n) {
            void *where = &&end;
            switch (n) { case 70 ... 79: puts(""); }
            goto *where;
            end: return 0;
        }
    """)
    assert report.covered == report.total > 0
    assert report.notes == ["odd could not be parsed. It is counted, but has no graph."]


def test_the_graph_has_the_literals_of_macros_enums_and_tables_and_every_branch(write_target):
    source = """
        #define MAGIC 0x7f
        enum { RED = 3, GREEN };
        static const char *names[] = {"north", "south"};
        int f(int n) {
            if (n == MAGIC) return names[n & 1][0];
            switch (n) { case GREEN: return 1; }
            return 0;
        }
    """
    graph = gexplore.program_graph(write_target(source, "target.c"))
    assert {node.literal for node in graph.nodes} >= {0x7F, 4, b"north", b"south"}
    assert [node.line for node in graph.nodes if node.kind.name == "BRANCH"] == [5, 5, 6, 6]


def test_the_reports_take_their_coverage_from_gcov(command, write_target):
    write_target(
        "int f(int n) {\n if (n == 77) return 1;\n if (n % 2 == 5) return n;\n return 0; }", "t.c"
    )
    files = ["--lcov", "lcov", "--cobertura", "xml", "--html", "html", "--junit", "junit"]
    result = command("fuzz", "t.c", "--runs", 100, *files, "--fail-under", 100)
    assert "by gcov's" in result.stdout
    assert result.returncode == 1
    assert "BRH:3" in Path("lcov").read_text()
    assert 'filename="t.c"' in Path("xml").read_text()
    assert "f(77)" in Path("html").read_text()
    assert command("replay", "t.c", "--fail-under", 75).returncode == 0


@pytest.mark.parametrize(
    ("source", "compiler", "words"),
    [("int f(int n) { return m; }", "cc", "t.c:1:23: error"), ("", "absent-cc", "Install gcc")],
)
def test_a_build_that_fails_says_why(command, write_target, source, compiler, words):
    result = command("fuzz", write_target(source, "t.c"), CC=compiler)
    assert (result.returncode, words in result.stderr) == (2, True)
    assert "Traceback" not in result.stderr


def test_an_edited_header_is_never_served_from_the_cache(write_target):
    write_target('#include "shape.h"\nint f(int n) { return n / (sizeof(struct s) - 5); }', "t.c")
    for packing, findings in (("", 0), ("__attribute__((packed))", 1)):
        write_target(f"struct {packing} s {{ char a; int b; }};", "shape.h")
        assert len(gexplore.fuzz("t.c", runs=5, policy="heuristic").findings) == findings
