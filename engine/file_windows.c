// Glue between DuckDB and CreateFileW. DuckDB shares its files with no other handle, not even of its own
// process, and catdb has to read and stamp them. catdb's own handle and lock keep other programs out instead.

#include <windows.h>

static SECURITY_ATTRIBUTES security = {sizeof security};

void catdb_set_security(void *descriptor) { security.lpSecurityDescriptor = descriptor; }

typedef HANDLE WINAPI create_file(LPCWSTR, DWORD, DWORD, LPSECURITY_ATTRIBUTES, DWORD, DWORD, HANDLE);
extern create_file *__real___imp_CreateFileW;

static HANDLE WINAPI create_shared(LPCWSTR name, DWORD access, DWORD share, LPSECURITY_ATTRIBUTES given, DWORD creation, DWORD flags, HANDLE like) {
	share |= FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
	return __real___imp_CreateFileW(name, access, share, given ? given : &security, creation, flags, like);
}

// The linker sends DuckDB's calls through this pointer.
create_file *__wrap___imp_CreateFileW = create_shared;
