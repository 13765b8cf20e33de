// Package testenv finds what tests need from outside the repository. A test
// skips when that is absent, and fails instead when CI=true.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Missing skips the test, or fails it in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Root returns the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Shared returns a path in the folder of reference data, peers and client
// checks that lies beside the repository, such as Shared(t, "data", "cifar10h").
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{Root(), "..", "shared"}, parts...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, filepath.Join(append([]string{"..", "shared"}, parts...)...))
	}
	return path
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// Python returns the interpreter that $PYTHON names, or python3, if it has the modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := Program(t, cmp.Or(os.Getenv("PYTHON"), "python3"))
	const check = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
	if exec.Command(python, append([]string{"-c", check}, modules...)...).Run() != nil {
		Missing(t, "a $PYTHON with "+strings.Join(modules, ", "))
	}
	return python
}

// ONNXRuntime returns the setting with which catdb finds the library in the folder that $ONNXRUNTIME names.
// It is for catdb alone, since other programs would pick up the folder's other libraries.
func ONNXRuntime(t testing.TB) string {
	t.Helper()
	folder := os.Getenv("ONNXRUNTIME")
	if folder == "" {
		Missing(t, "$ONNXRUNTIME, the folder of ONNX Runtime's library")
	}
	return "LD_LIBRARY_PATH=" + folder
}
