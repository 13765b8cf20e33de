// Glue that lets Go refuse DuckDB a large allocation, which DuckDB reports as
// the query's error. Nothing else can stop a function in the middle of a chunk.

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

static atomic_size_t largest = SIZE_MAX;
static _Thread_local int spared;

void catdb_set_largest(size_t bytes) { largest = bytes; }
void catdb_spare(int change) { spared += change; }

static bool refused(size_t bytes) { return bytes > largest && !spared; }

// The linker sends DuckDB's operator new here. The real one throws when it cannot allocate.
void *__real__Znwm(size_t);
void *__wrap__Znwm(size_t bytes) { return __real__Znwm(refused(bytes) ? SIZE_MAX : bytes); }

// The rest comes from DuckDB's jemalloc, whose extent hooks these are.
typedef struct hooks hooks;
typedef bool change(hooks *, void *, size_t, size_t, size_t, unsigned);
struct hooks {
	void *(*alloc)(hooks *, void *, size_t, size_t, bool *, bool *, unsigned);
	void *dalloc, *destroy;
	change *commit, *decommit, *purge_lazy, *purge_forced;
	void *split;
	bool (*merge)(hooks *, void *, size_t, void *, size_t, bool, unsigned);
};

int duckdb_je_mallctl(const char *, void *, size_t *, void *, size_t);
void *duckdb_je_malloc(size_t);
void duckdb_je_free(void *);

static hooks *usual, guarded;

// jemalloc reuses its addresses without asking, except those that it believes are not committed.
static void *alloc(hooks *h, void *at, size_t bytes, size_t alignment, bool *zero, bool *committed, unsigned arena) {
	bool mapped = true, for_itself = alignment >= 2 << 20;
	return refused(bytes) && !for_itself ? NULL : usual->alloc(usual, at, bytes, alignment, zero, &mapped, arena);
}

static bool commit(hooks *h, void *at, size_t size, size_t offset, size_t bytes, unsigned arena) { return refused(bytes); }

// Mappings can always merge. The usual hook would first set up a thread that has only freed, and deadlock on a lock that it holds.
static bool merge(hooks *h, void *a, size_t a_bytes, void *b, size_t b_bytes, bool committed, unsigned arena) { return false; }

void catdb_hook_allocator(void) {
	// The arena for huge allocations exists only after the first.
	duckdb_je_free(duckdb_je_malloc(256 << 20));
	unsigned arenas = 0;
	duckdb_je_mallctl("arenas.narenas", &arenas, &(size_t){sizeof arenas}, NULL, 0);
	if (duckdb_je_mallctl("arena.0.extent_hooks", &usual, &(size_t){sizeof usual}, NULL, 0) != 0) {
		return;
	}
	guarded = *usual;
	guarded.alloc = alloc;
	guarded.commit = commit;
	guarded.merge = merge;
	guarded.decommit = usual->purge_forced;
	for (unsigned i = 0; i < arenas; i++) {
		char name[64];
		snprintf(name, sizeof name, "arena.%u.extent_hooks", i);
		duckdb_je_mallctl(name, NULL, NULL, &(hooks *){&guarded}, sizeof(hooks *));
	}
}

// Arena 4096 stands for all.
void catdb_purge(void) { duckdb_je_mallctl("arena.4096.purge", NULL, NULL, NULL, 0); }
