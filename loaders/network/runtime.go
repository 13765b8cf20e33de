package network

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	ort "github.com/yalue/onnxruntime_go"

	"catdb/internal/pg/pgerr"
)

var libraryNames = map[string]string{"linux": "libonnxruntime.so.1", "darwin": "libonnxruntime.dylib", "windows": "onnxruntime.dll"}

// libraryPath is in the lib folder beside the program, as in a release, or else wherever the system finds it.
func libraryPath() string {
	name := libraryNames[runtime.GOOS]
	program, _ := os.Executable()
	program, _ = filepath.EvalSymlinks(program)
	beside := filepath.Join(filepath.Dir(program), "lib", name)
	if _, err := os.Stat(beside); err != nil || program == "" {
		return name
	}
	return beside
}

var loadRuntime = sync.OnceValue(func() error {
	ort.SetSharedLibraryPath(libraryPath())
	// Its errors are returned, so it need not print them too.
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		missing := pgerr.Invalid("embed needs ONNX Runtime 1.24 or later, and could not load it")
		missing.Detail = err.Error()
		return missing.WithHint(`A release of catdb has it in the folder lib, which must stay beside the program. Otherwise, on Linux:
  conda create -p ~/onnx -c conda-forge 'onnxruntime-cpp=1.24.2=*cpu'
  LD_LIBRARY_PATH=~/onnx/lib catdb embed …`)
	}
	return ort.DisableTelemetry()
})

// open gives each run one thread. Runs side by side keep the cores busier than one run that shares them.
func (n *Network) open(layers []string) (*ort.DynamicAdvancedSession, error) {
	if err := loadRuntime(); err != nil {
		return nil, err
	}
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer func() { _ = options.Destroy() }()
	err = errors.Join(
		options.SetIntraOpNumThreads(1),
		options.SetLogSeverityLevel(ort.LoggingLevelFatal),
		options.AddSessionConfigEntry("session.model_external_initializers_file_folder_path", n.folder))
	if err != nil {
		return nil, err
	}
	session, err := ort.NewDynamicAdvancedSessionWithONNXData(n.exposing(layers), []string{n.input}, layers, options)
	if err != nil {
		return nil, runtimeError("ONNX Runtime cannot read the network", err)
	}
	return session, nil
}

func runtimeError(message string, cause error) error {
	failure := pgerr.Invalid("%s", message)
	failure.Detail = cause.Error()
	return failure
}
