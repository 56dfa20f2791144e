/* Executes batches of inputs from shared memory, and records edges and operands. Nothing is decided
 * here. `child.py` has the other side of `struct shared`, and `tables.py` makes the tables. */
#define _GNU_SOURCE
#include "runtime.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_BATCH = 1024, MAX_SITES = 1 << 20, MAX_RECORDS = 2048, OPERAND = 32, MAX_OWNED = 1 << 16 };
enum { NEW_BRANCHES, COUNTS, OPERANDS };
enum { FINISHED, NEWS, REPORTED, REJECTED };
enum { NUMBERS, CONSTANT, EQUAL, CONTAINS };

struct record {
    uint32_t site;
    uint8_t kind, width, sizes[2];
    uint8_t operands[2][OPERAND];
};

static struct shared {
    uint32_t entry, count, level, started, ending, touched_count, record_count, is_harness;
    uint32_t allows_network, allows_processes, needs_seccomp, microseconds, memory_mb;
    uint32_t sizes[MAX_BATCH], touched[MAX_SITES], hits[MAX_SITES];
    uint8_t known[MAX_SITES]; /* a bit for each range of hit counts; the lowest is "covered" */
    struct record records[MAX_RECORDS];
    uint8_t data[];
} *shared;

static struct tables {
    uint64_t first, span;
    uint32_t cells[]; /* one for each four bytes of code, then each block's list */
} *tables;

#define WEAK __attribute__((weak))
WEAK int LLVMFuzzerInitialize(int *, char ***);
WEAK int __lsan_do_recoverable_leak_check(void);
WEAK void __lsan_disable(void), __lsan_enable(void), __asan_init(void);
WEAK int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                                   void (*)(const volatile void *));

static int commands, replies;
static uint64_t span; /* zero outside a call, so that nothing else is recorded */
static int is_tracing, was_reported, may_leak;
static uint8_t occasions[MAX_SITES];
static uint16_t latest[MAX_SITES];
static const uint8_t *input, *input_end;
static void *owned[MAX_OWNED];
static long owned_count, allocations;
static jmp_buf *on_exit_call;

#define CALLER ((uintptr_t)__builtin_return_address(0) - (span ? tables->first : 0))

static inline void hit(uint32_t probe) {
    if (!shared->hits[probe]++) shared->touched[shared->touched_count++ % MAX_SITES] = probe;
}

/* The block before this one is remembered for each frame, so a call in between does not hide it. */
void __sanitizer_cov_trace_pc(void) {
    static const uint32_t *previous[4096];
    uintptr_t at = CALLER;
    if (at >= span) return;
    const uint32_t **last = &previous[(uintptr_t)__builtin_frame_address(0) >> 4 & 4095];
    for (const uint32_t *edge = *last; edge && edge[0]; edge += 2)
        if (edge[0] == at) {
            hit(edge[1]);
            break;
        }
    const uint32_t *block = tables->cells + tables->cells[at >> 2];
    if (block[0]) hit(block[0]);
    *last = block + 1;
}

static void note(uintptr_t at, int kind, int width, const void *a, size_t a_size, const void *b,
                 size_t b_size, int is_more) {
    uint32_t site = at < span ? tables->cells[at >> 2] : 0;
    if (!site || shared->record_count >= MAX_RECORDS) return;
    if (!is_more && occasions[site] < 6) occasions[site]++, is_more = 1;
    if (is_more) latest[site] = shared->record_count++; /* past six, only the last is kept */
    struct record *record = &shared->records[latest[site]];
    a_size = a_size < OPERAND ? a_size : OPERAND, b_size = b_size < OPERAND ? b_size : OPERAND;
    *record = (struct record){site, kind, width, {a_size, b_size}, {{0}}};
    memcpy(record->operands[0], a, a_size);
    memcpy(record->operands[1], b, b_size);
}

#define COMPARISONS(width, type)                                               \
    void __sanitizer_cov_trace_cmp##width(type a, type b) {                    \
        if (is_tracing) note(CALLER, NUMBERS, width, &a, width, &b, width, 0); \
    }                                                                          \
    void __sanitizer_cov_trace_const_cmp##width(type b, type a) {              \
        if (is_tracing) note(CALLER, CONSTANT, width, &a, width, &b, width, 0); \
    }
COMPARISONS(1, uint8_t) COMPARISONS(2, uint16_t) COMPARISONS(4, uint32_t) COMPARISONS(8, uint64_t)

void __sanitizer_cov_trace_cmpd(double a, double b) {
    if (is_tracing) note(CALLER, NUMBERS, 0, &a, 8, &b, 8, 0);
}

void __sanitizer_cov_trace_cmpf(float a, float b) {
    if (is_tracing) note(CALLER, NUMBERS, 0, &(double){a}, 8, &(double){b}, 8, 0);
}

void __sanitizer_cov_trace_switch(uint64_t value, uint64_t *cases) {
    uintptr_t at = CALLER;
    if (!is_tracing || at >= span) return;
    int is_first = !occasions[tables->cells[at >> 2]], width = cases[1] / 8;
    for (uint64_t index = 0; index < (is_first ? cases[0] : 1) && index < 64; index++)
        note(at, CONSTANT, width, &value, width, &cases[2 + index], width, index > 0);
}

/* The linker sends the target's calls here. The real call goes first, for a sanitizer to check. */
#define TEXT(a, limit) a, strnlen(a, (limit) < OPERAND ? (limit) : OPERAND)
#define WRAP(type, name, parameters, arguments, kind, ...)     \
    type __real_##name parameters;                             \
    type __wrap_##name parameters {                            \
        type result = __real_##name arguments;                 \
        if (is_tracing) note(CALLER, kind, 0, __VA_ARGS__, 0); \
        return result;                                         \
    }
typedef const char *text;
WRAP(int, memcmp, (const void *a, const void *b, size_t n), (a, b, n), EQUAL, a, n, b, n)
WRAP(int, strcmp, (text a, text b), (a, b), EQUAL, TEXT(a, OPERAND), TEXT(b, OPERAND))
WRAP(int, strcasecmp, (text a, text b), (a, b), EQUAL, TEXT(a, OPERAND), TEXT(b, OPERAND))
WRAP(int, strncmp, (text a, text b, size_t n), (a, b, n), EQUAL, TEXT(a, n), TEXT(b, n))
WRAP(int, strncasecmp, (text a, text b, size_t n), (a, b, n), EQUAL, TEXT(a, n), TEXT(b, n))
WRAP(char *, strstr, (text a, text b), (a, b), CONTAINS, TEXT(a, OPERAND), TEXT(b, OPERAND))
WRAP(char *, strchr, (text a, int b), (a, b), CONTAINS, TEXT(a, OPERAND), &(char){b}, 1)
WRAP(void *, memchr, (text a, int b, size_t n), (a, b, n), CONTAINS, a, result ? 0 : n, &(char){b}, 1)

static void die(const char *cause) {
    void *frames[48];
    dprintf(2, "ERROR: gexplore: %s\n", cause);
    for (int count = backtrace(frames, 48), at = 0; at < count; at++) {
        /* As a sanitizer gives them: inside the call, and not after it. */
        dprintf(2, " #%d %p\n", at, (char *)frames[at] - 1);
    }
    _exit(1);
}

static void on_signal(int number) {
    char cause[16];
    snprintf(cause, sizeof cause, "signal %d", number);
    die(cause);
}

void __wrap___assert_fail(text condition, text file, unsigned line, text function) {
    char cause[200];
    (void)file, (void)line, (void)function;
    snprintf(cause, sizeof cause, "assertion %s", condition);
    die(cause);
}

void __real_exit(int);
void __wrap_exit(int status) {
    if (on_exit_call) longjmp(*on_exit_call, 1);
    if (span && shared->is_harness) die("exit");
    __real_exit(status);
}

static void disown(void *pointer) {
    for (long at = 0; at < owned_count; at++)
        if (owned[at] == pointer) owned[at] = NULL;
}

static size_t checked(size_t size) {
    if (span && size >> 20 >= shared->memory_mb) die("out-of-memory");
    return size;
}

void __real_free(void *), *__real_malloc(size_t), *__real_calloc(size_t, size_t);
void *__real_realloc(void *, size_t);
void __wrap_free(void *pointer) { disown(pointer), __real_free(pointer); }
void *__wrap_malloc(size_t size) { return __real_malloc(checked(size)); }
void *__wrap_calloc(size_t count, size_t size) { return checked(count * size), __real_calloc(count, size); }
void *__wrap_realloc(void *pointer, size_t size) { return disown(pointer), __real_realloc(pointer, checked(size)); }

void __ubsan_on_report(void) { was_reported = 1; }
static void on_malloc(const volatile void *pointer, size_t size) { (void)pointer, (void)size, allocations++; }
static void on_free(const volatile void *pointer) { (void)pointer, allocations--; }

void *gexplore_allocate(unsigned long size) {
    /* A sanitizer rounds a size of zero up to one, and would miss a read of that byte. */
    char *block = __real_calloc(1, size ? size : 8);
    if (owned_count < MAX_OWNED) owned[owned_count++] = block;
    return size ? block : block + 8;
}

void gexplore_read(void *into, unsigned long room, unsigned long size) {
    if (size > (unsigned long)(input_end - input)) size = input_end - input;
    memcpy(into, input, size < room ? size : room);
    input += size;
}

long long gexplore_integer(void) {
    long long number = 0;
    return gexplore_read(&number, 8, 8), number;
}

double gexplore_real(void) {
    double number = 0;
    return gexplore_read(&number, 8, 8), number;
}

void gexplore_hands_back_memory(void) {
    if (may_leak && __lsan_disable) __lsan_disable();
    may_leak = 0;
}

/* What Landlock cannot deny, or could not in its early versions. */
static void confine(int allows_fork) {
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(answer) BPF_STMT(BPF_RET | BPF_K, answer)
#define REFUSAL ANSWER(SECCOMP_RET_ERRNO | EPERM)
#define DENY_IF(condition, number) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (condition) ? (number) : ~0u, 0, 1), REFUSAL
#define DENY(name) DENY_IF(1, SYS_##name)
#define ONLY_IF(number, test, value) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 4), LOAD(args[0]), \
    BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, 1), ANSWER(SECCOMP_RET_ALLOW), REFUSAL
    int is_alone = !shared->allows_processes, forks = allows_fork || !is_alone;
    uint32_t self = getpid(), unmatched = ~0u;
    struct sock_filter rules[] = {
        LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0), REFUSAL, LOAD(nr),
        /* Calls newer than clone3 are unknown here. The C library falls back to older ones. */
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYS_clone3, 0, 1), ANSWER(SECCOMP_RET_ERRNO | ENOSYS),
        DENY(chmod), DENY(fchmod), DENY(fchmodat), DENY(chown), DENY(fchown), DENY(lchown),
        DENY(fchownat), DENY(utime), DENY(utimes), DENY(futimesat), DENY(utimensat), DENY(truncate),
        DENY(setxattr), DENY(lsetxattr), DENY(fsetxattr), DENY(removexattr), DENY(lremovexattr),
        DENY(fremovexattr), DENY(io_uring_setup), DENY(pidfd_send_signal), DENY(tkill),
        DENY(rt_sigqueueinfo), DENY(rt_tgsigqueueinfo), DENY(reboot), DENY(settimeofday),
        DENY(clock_settime), DENY(sethostname), DENY(shmget), DENY(shmctl), DENY(semctl), DENY(msgctl),
        DENY_IF(!shared->allows_network, SYS_socket), DENY_IF(is_alone, SYS_execve),
        DENY_IF(is_alone, SYS_execveat), DENY_IF(!forks, SYS_fork), DENY_IF(!forks, SYS_vfork),
        ONLY_IF(allows_fork ? unmatched : SYS_kill, BPF_JEQ, self),
        ONLY_IF(allows_fork ? unmatched : SYS_tgkill, BPF_JEQ, self),
        /* Threads, and the tracer with which LeakSanitizer stops them. */
        ONLY_IF(forks ? unmatched : SYS_clone, BPF_JSET, CLONE_THREAD | CLONE_UNTRACED),
        ANSWER(SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        if (shared->needs_seccomp) die("the kernel has no seccomp");
}

/* A program keeps state and calls exit(), so each input gets a process of its own. */
int gexplore_run_main(int (*program)(int, char **), int takes_file) {
    static char name[] = "program", file[] = "input";
    char *arguments[] = {name, takes_file ? file : NULL, NULL};
    int status, descriptor = open(file, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (pwrite(descriptor, input, input_end - input, 0) < 0) die("the input cannot be written");
    pid_t child = fork();
    if (!child) {
        confine(0);
        on_exit_call = NULL;
        dup2(descriptor, 0);
        exit(program(1 + takes_file, arguments));
    }
    close(descriptor);
    sigset_t alarm; /* the whole group is told of a hang, and the child has the stack */
    sigemptyset(&alarm), sigaddset(&alarm, SIGALRM), sigprocmask(SIG_BLOCK, &alarm, NULL);
    waitpid(child, &status, 0);
    if (lseek(2, 0, SEEK_END) > 0) was_reported = 1;
    return 0;
}

static void *mapped(int descriptor, int protection) {
    return mmap(NULL, lseek(descriptor, 0, SEEK_END), protection, MAP_SHARED, descriptor, 0);
}

/* Before the target's own constructors. */
__attribute__((constructor(101))) static void begin(void) {
    static char stack[1 << 16];
    static const int fatal[] = {SIGALRM, SIGABRT, SIGILL, SIGTRAP, SIGSEGV, SIGBUS, SIGFPE};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    void *frame;
    int memory, table_file, forks;
    sscanf(getenv("GEXPLORE"), "%d %d %d %d %d", &commands, &replies, &memory, &table_file, &forks);
    shared = mapped(memory, PROT_READ | PROT_WRITE), tables = mapped(table_file, PROT_READ);
    close(memory), close(table_file);
    stderr = fopen("/dev/null", "w"); /* descriptor 2 is kept for reports */
    backtrace(&frame, 1);             /* it loads a library the first time */
    if (!__asan_init) sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (int at = 0; at < (__asan_init ? 4 : 7); at++) sigaction(fatal[at], &action, NULL);
    confine(forks);
}

static int run_one(const uint8_t *data, uint32_t size) {
    static int fruitless_checks;
    jmp_buf escape;
    volatile int result = 0;
    long before = allocations;
    uint8_t *copy = gexplore_allocate(size); /* of the exact size, so that a read past it shows */
    input = memcpy(copy, data, size), input_end = copy + size;
    on_exit_call = shared->is_harness ? NULL : &escape;
    may_leak = 1, is_tracing = shared->level == OPERANDS, span = tables->span;
    if (setjmp(escape)) gexplore_hands_back_memory(), before = INT32_MAX;
    else result = gexplore_entries[shared->entry](copy, size);
    is_tracing = span = 0, on_exit_call = NULL;
    while (owned_count) __real_free(owned[--owned_count]);
    if (!may_leak && __lsan_enable) __lsan_enable();
    /* Looking for leaks is slow, so it is given up on a target that only fills a cache. */
    if (may_leak && allocations > before && fruitless_checks < 20 && __lsan_do_recoverable_leak_check) {
        if (__lsan_do_recoverable_leak_check()) _exit(1);
        fruitless_checks++;
    }
    return was_reported ? REPORTED : result == -1 ? REJECTED : FINISHED;
}

static int has_news(void) {
    int is_new = shared->level == OPERANDS;
    for (uint32_t at = 0; at < shared->touched_count; at++) {
        uint32_t probe = shared->touched[at], hits = shared->hits[probe];
        int range = hits < 4 ? hits - 1 : hits < 8 ? 3 : hits < 16 ? 4 : hits < 32 ? 5 : 6;
        int bits = shared->level == NEW_BRANCHES ? 1 : 1 | 1 << range;
        is_new |= bits & ~shared->known[probe];
        shared->known[probe] |= bits & ~1;
    }
    return is_new;
}

static uint64_t microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000ull + now.tv_nsec / 1000;
}

static void run_batch(void) {
    const uint8_t *data = shared->data;
    uint64_t deadline = microseconds() + shared->microseconds;
    for (shared->ending = FINISHED; shared->started < shared->count;) {
        while (shared->touched_count) shared->hits[shared->touched[--shared->touched_count]] = 0;
        while (shared->record_count) occasions[shared->records[--shared->record_count].site] = 0;
        uint32_t size = shared->sizes[shared->started++];
        was_reported = 0;
        int ending = run_one(data, size);
        data += size;
        if (ending == FINISHED && has_news()) ending = NEWS;
        if (ending == NEWS || ending == REPORTED) shared->ending = ending;
        if (shared->ending != FINISHED || microseconds() > deadline) return;
    }
}

int main(int count, char **arguments) {
    char command = 0;
    if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&count, &arguments);
    if (__sanitizer_install_malloc_and_free_hooks) __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
    while (write(replies, &command, 1) == 1 && read(commands, &command, 1) == 1) run_batch();
    exit(0); /* gcov writes its counts now */
}
