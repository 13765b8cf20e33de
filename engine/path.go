package engine

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// longestName leaves room for the suffixes of side files in a name of 255 bytes.
const longestName = 228

// Stem returns the path that a database's side files add their suffixes to. It
// is the database's own, unless DuckDB would misread that or it is too long. Then
// it is a made-up name in the nearest folder that will do.
func Stem(path string) string {
	misread := func(path string) bool {
		return !utf8.ValidString(path) || strings.ContainsAny(filepath.ToSlash(path), `?\`)
	}
	if !misread(path) && len(filepath.Base(path)) <= longestName {
		return path
	}
	folder := filepath.Dir(path)
	for misread(folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	rest, _ := filepath.Rel(folder, path)
	digest := sha256.Sum256([]byte(rest))
	return filepath.Join(folder, fmt.Sprintf("catdb-%x", digest[:8]))
}
