package pgfunc

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

func regexpScalars() []engine.Scalar {
	pair := func(name string, f func(a, b string) (string, error)) engine.Scalar {
		return strict(name, text, func(row engine.Row) (string, error) { return f(row.Text(0), row.Text(1)) }, text.typ, text.typ)
	}
	return []engine.Scalar{
		pair("regexp", Regexp), pair("like_escape", likeEscape), pair("similar", similar),
		searching("match", nullable(texts), false, func(s search) *[]*string {
			if len(s.matches) == 0 {
				return nil
			}
			return new(s.captures(s.matches[0]))
		}),
		searching("matches", listOf(texts), true, func(s search) (all [][]*string) {
			for _, match := range s.matches {
				all = append(all, s.captures(match))
			}
			return all
		}),
		searching("split", listOf(text), false, search.split),
		searching("replace", text, true, search.replace, text.typ),
	}
}

// search is the matches of a pattern in one row's text.
type search struct {
	row     engine.Row
	text    string
	matches [][]int
}

// searching makes a function of text, a pattern, flags and any further parameters.
func searching[T any](name string, result kind[T], allowsGlobal bool, f func(search) T, more ...engine.Type) engine.Scalar {
	params := append([]engine.Type{text.typ, text.typ, text.typ}, more...)
	return vectorwise("regexp_"+name, result.typ, params, func(_ *engine.Chunk, out *engine.Vector) func(engine.Row) error {
		var re *regexp.Regexp
		var pattern, flags string
		var hasBoundary bool
		var tree *syntax.Regexp // nil unless matches must be split anew
		return func(row engine.Row) (err error) {
			if re == nil || string(row.Bytes(1)) != pattern || string(row.Bytes(2)) != flags {
				pattern, flags = row.Text(1), row.Text(2)
				hasBoundary = HasBoundary(pattern)
				if re, tree, err = compileToExtract(pattern, flags); err != nil {
					return err
				}
			}
			limit, isGlobal := 1, strings.Contains(flags, "g")
			if isGlobal && !allowsGlobal {
				return pgerr.Invalid(`this function does not support the "global" option`)
			}
			if isGlobal || name == "split" {
				limit = -1
			}
			s := search{row: row, text: row.Text(0)}
			if hasBoundary && strings.ContainsFunc(s.text, isWideLetter) {
				return pgerr.Unsupported(`\y and \Y are not supported on text with letters beyond ASCII`).WithHint(`(^|\W) and (\W|$) know all letters.`)
			}
			s.matches = findAll(re, s.text, limit)
			if tree != nil && hasGroup(tree) && name != "split" && (name != "replace" || bytes.IndexByte(row.Bytes(3), '\\') >= 0) {
				for _, match := range s.matches {
					if err := resplit(tree, s.text, match); err != nil {
						return err
					}
				}
			}
			result.set(out, row.Index, f(s))
			return nil
		}
	})
}

// HasBoundary reports a pattern that may test for the edge of a word, which RE2 finds only among ASCII letters.
func HasBoundary(pattern string) bool { return strings.Contains(strings.ToLower(pattern), `\y`) }

func isWideLetter(r rune) bool {
	return r > unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// compileToExtract also returns the pattern's tree, if Go may split a match otherwise than PostgreSQL.
func compileToExtract(pattern, flags string) (*regexp.Regexp, *syntax.Regexp, error) {
	re, kind, err := compile(pattern, flags)
	if err != nil {
		return nil, nil, err
	}
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	switch {
	case err != nil, (!kind.lazy || !kind.greedy) && splitsAlike(tree):
		return re, nil, err
	case kind.lazy:
		return nil, nil, pgerr.Unsupported("taking text by a regular expression that has non-greedy parts beside greedy ones or repeated groups is not supported").
			WithHint(`A negated class such as [^,]* can stand for .*? before a comma.`)
	}
	return re, tree, nil
}

// findAll adds what Go leaves out and PostgreSQL finds: an empty match just after a longer one.
func findAll(re *regexp.Regexp, s string, limit int) [][]int {
	const many, bytesEach = 1 << 20, 64
	if limit < 0 && len(s) > many && len(re.FindAllStringIndex(s, many)) == many {
		engine.NeedMemory(len(s) * bytesEach)
	}
	matches := re.FindAllStringSubmatchIndex(s, limit)
	if limit == 1 || !re.MatchString("") {
		return matches
	}
	var all [][]int
	for i, match := range matches {
		all = append(all, match)
		end := match[1]
		if end == match[0] || i+1 < len(matches) && matches[i+1][0] == end || strings.Contains(re.String(), ")^") {
			continue
		}
		if empty := re.FindStringSubmatchIndex(s[end:]); empty != nil && empty[1] == 0 {
			for j := range empty {
				if empty[j] == 0 {
					empty[j] = end
				}
			}
			all = append(all, empty)
		}
	}
	return all
}

func (s search) group(match []int, n int) *string {
	if 2*n >= len(match) || match[2*n] < 0 {
		return nil
	}
	return new(s.text[match[2*n]:match[2*n+1]])
}

// captures returns the groups of a match, or the whole of it when the pattern has none.
func (s search) captures(match []int) (groups []*string) {
	for n := min(1, len(match)/2-1); n < len(match)/2; n++ {
		groups = append(groups, s.group(match, n))
	}
	return groups
}

func (s search) split() (parts []string) {
	from := 0
	for _, match := range s.matches {
		if match[0] < len(s.text) && match[1] > from {
			parts, from = append(parts, s.text[from:match[0]]), match[1]
		}
	}
	return append(parts, s.text[from:])
}

var reference = regexp.MustCompile(`\\[1-9&\\]`)

func (s search) replace() string {
	var out strings.Builder
	from, replacement := 0, s.row.Text(3)
	for _, match := range s.matches {
		out.WriteString(s.text[from:match[0]])
		size := out.Len() + len(replacement)
		engine.NeedMemory(growing * size)
		out.WriteString(reference.ReplaceAllStringFunc(replacement, func(ref string) string {
			if ref == `\\` {
				return `\`
			}
			size += match[1] - match[0]
			engine.NeedMemory(growing * size)
			return join([]*string{s.group(match, strings.IndexByte("&123456789", ref[1]))}, "")
		}))
		from = match[1]
	}
	return out.String() + s.text[from:]
}
