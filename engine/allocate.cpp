// DuckDB throws from these calls when it reaches its memory limit. An exception
// that reached Go's stack would end the process, and only C++ can catch it.

#include <cstdint>

extern "C" {

int duckdb_list_vector_reserve(void *, uint64_t);
void duckdb_unsafe_vector_assign_string_element_len(void *, uint64_t, const char *, uint64_t);

bool catdb_reserve_list(void *vector, uint64_t capacity) {
	try {
		return duckdb_list_vector_reserve(vector, capacity) == 0;
	} catch (...) {
		return false;
	}
}

bool catdb_assign_bytes(void *vector, uint64_t row, const char *bytes, uint64_t length) {
	try {
		duckdb_unsafe_vector_assign_string_element_len(vector, row, bytes, length);
		return true;
	} catch (...) {
		return false;
	}
}
}
