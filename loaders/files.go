package loaders

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/loaders/source"
	"catdb/schema"
)

// Folder returns a request for each file that is named for its kind, such as
// judgments.csv or features_resnet.npy, and the names of the other data files.
// Each request is a copy of the template.
func Folder(path string, template Request) (requests []Request, others []string, err error) {
	files, err := dataFiles(path, source.Readable)
	if err != nil {
		return nil, nil, err
	}
	owners := map[string]string{}
	for _, file := range files {
		stem, _ := source.Split(file)
		request := template
		request.As, request.Files = strings.ReplaceAll(cell.Name(stem), "-", "_"), []string{file}
		request.Kind, _, _ = strings.Cut(request.As, "_")
		if _, known := schema.FindRelation(request.Kind); !known {
			others = append(others, filepath.Base(file))
			continue
		}
		if owner, taken := owners[request.As]; taken {
			return nil, nil, fmt.Errorf("both %s and %s would be the table %s", owner, file, request.As)
		}
		owners[request.As] = file
		requests = append(requests, request)
	}
	if len(requests) == 0 {
		return nil, nil, pgerr.Invalid("no file in %s is named for its kind", path).
			WithHint("Name the files features, exemplars, labels, judgments, trials or pairs, or give the kind: catdb load DATASET KIND FILE…")
	}
	order := Kinds()
	slices.SortStableFunc(requests, func(a, b Request) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	return requests, others, nil
}

// dataFiles leaves out hidden files and the lock files of an open workbook.
func dataFiles(folder string, wanted func(name string) bool) (files []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && wanted(name) && !isHidden(name) {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files, err
}

func isHidden(name string) bool { return name[0] == '.' || name[0] == '~' }

// glob matches a dot that starts a name only where the pattern has it, as a shell
// does. The lock files of an open workbook are treated alike.
func glob(pattern string) ([]string, error) {
	found, err := filepath.Glob(pattern)
	return slices.DeleteFunc(found, func(path string) bool {
		for pattern := filepath.Clean(pattern); path != filepath.Dir(path); path, pattern = filepath.Dir(path), filepath.Dir(pattern) {
			if name := filepath.Base(path); (name[0] == '.' || strings.HasPrefix(name, "~$")) && filepath.Base(pattern)[0] != name[0] {
				return true
			}
		}
		return false
	}), err
}

// expand resolves patterns and folders. many reports that the arguments could
// have named several files, however many they did.
func expand(arguments []string, wanted func(name string) bool) (files []string, many bool, err error) {
	seen := map[string]bool{}
	for _, argument := range arguments {
		found := []string{argument}
		switch info, statErr := os.Stat(argument); {
		case statErr == nil && info.IsDir():
			found, err = dataFiles(argument, wanted)
			many = true
		case statErr != nil && strings.ContainsAny(argument, "*?["):
			found, err = glob(argument)
			many = true
		}
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w", argument, err)
		}
		if len(found) == 0 {
			return nil, false, fmt.Errorf("%s matches no data file", argument)
		}
		for _, file := range found {
			if file = filepath.Clean(file); seen[file] {
				return nil, false, fmt.Errorf("%s is named twice", file)
			}
			files, seen[file] = append(files, file), true
		}
	}
	return files, many || len(files) > 1, nil
}

// withoutCopies keeps a folder's rows from loading twice, as programs save a session in several
// formats. MATLAB and R files, which may hold anything, give way to the others.
func withoutCopies(files, arguments []string) (kept, notes []string, err error) {
	inFolder := func(file string) bool {
		return slices.ContainsFunc(arguments, func(argument string) bool { return filepath.Clean(argument) == filepath.Dir(file) })
	}
	hasOthers := map[string]bool{}
	for _, file := range files {
		if !source.HoldsVariables(file) {
			hasOthers[filepath.Dir(file)] = true
		}
	}
	var left []string
	owners := map[string]string{}
	for _, file := range files {
		stem, _ := source.Split(file)
		stem = filepath.Join(filepath.Dir(file), stem)
		switch {
		case !inFolder(file):
		case source.HoldsVariables(file) && hasOthers[filepath.Dir(file)]:
			left = append(left, filepath.Base(file))
			continue
		case owners[stem] != "":
			return nil, nil, pgerr.Invalid("%s and %s may hold the same rows", owners[stem], file).
				WithHint("Say which files to load with a pattern, such as '%s'.", filepath.Join(filepath.Dir(file), "*"+filepath.Ext(owners[stem])))
		}
		kept, owners[stem] = append(kept, file), file
	}
	if left != nil {
		notes = []string{"MATLAB or R files beside other data, so not loaded: " + phrase.First(left, maxNamed)}
	}
	return kept, notes, nil
}

// shortNames drops the folders that all the files share.
func shortNames(files []string) []string {
	shared, _ := filepath.Split(files[0])
	for _, file := range files {
		for !strings.HasPrefix(file, shared) {
			shared, _ = filepath.Split(shared[:len(shared)-1])
		}
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file[len(shared):]
	}
	return names
}
