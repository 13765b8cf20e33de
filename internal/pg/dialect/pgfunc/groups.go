package pgfunc

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"catdb/internal/pg/pgerr"
)

// Where a match can be split among its groups in several ways, Go follows the earlier alternative,
// and PostgreSQL makes the earlier part the longest. This file splits a match as PostgreSQL does.

func hasGroup(re *syntax.Regexp) bool { return re.MaxCap() > 0 }

func isRepeat(re *syntax.Regexp) bool {
	return re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpQuest || re.Op == syntax.OpRepeat
}

// counts returns how often a repeat may match. The most is negative when there is no limit.
func counts(re *syntax.Regexp) (least, most int) {
	switch re.Op {
	case syntax.OpStar:
		return 0, -1
	case syntax.OpPlus:
		return 1, -1
	case syntax.OpQuest:
		return 0, 1
	}
	return re.Min, re.Max
}

// firstPart divides a sequence after its first item with a group, or after the run of items before that.
func firstPart(items []*syntax.Regexp) (first, rest []*syntax.Regexp) {
	n := slices.IndexFunc(items, hasGroup)
	if n < 0 {
		return items, nil
	}
	return items[:max(n, 1)], items[max(n, 1):]
}

func all(items []*syntax.Regexp, test func(*syntax.Regexp) bool) bool {
	return !slices.ContainsFunc(items, func(re *syntax.Regexp) bool { return !test(re) })
}

// splitsAlike reports a pattern whose matches Go splits as PostgreSQL does.
func splitsAlike(re *syntax.Regexp) bool {
	rest := ifElse(re.Op == syntax.OpConcat, re.Sub, []*syntax.Regexp{re})
	for len(rest) > 0 {
		var first []*syntax.Regexp
		if first, rest = firstPart(rest); !all(first, repeatsOnlyCharacters) && !all(first, hasOneWay) {
			return false
		}
	}
	return true
}

func repeatsOnlyCharacters(re *syntax.Regexp) bool {
	if isRepeat(re) {
		return len(re.Sub[0].Sub) == 0 && (re.Sub[0].Op != syntax.OpLiteral || len(re.Sub[0].Rune) == 1)
	}
	return re.Op != syntax.OpAlternate && all(re.Sub, repeatsOnlyCharacters)
}

// hasOneWay reports a pattern that leaves no choice, such as left|right.
func hasOneWay(re *syntax.Regexp) bool {
	if re.Op != syntax.OpAlternate {
		return !isRepeat(re) && all(re.Sub, hasOneWay)
	}
	var initials []rune
	return all(re.Sub, func(word *syntax.Regexp) bool {
		if word.Op != syntax.OpLiteral || slices.Contains(initials, unicode.ToLower(word.Rune[0])) {
			return false
		}
		initials = append(initials, unicode.ToLower(word.Rune[0]))
		return true
	})
}

// maxSplitSteps bounds the work on one match, which can grow with the square of its length.
const maxSplitSteps = 20_000_000

// splitter holds the groups of one match, as pairs of offsets.
type splitter struct {
	text   string
	groups []int
	steps  int
}

// resplit sets the groups of a match anew.
func resplit(re *syntax.Regexp, text string, match []int) error {
	for i := 2; i < len(match); i++ {
		match[i] = -1
	}
	s := splitter{text: text, groups: match}
	if s.split(re, match[0], match[1]); s.steps > maxSplitSteps {
		return pgerr.Unsupported("the match is too long to split among the groups of this regular expression").
			WithHint("Use fewer alternatives and repeated groups.")
	}
	return nil
}

// split sets the groups of a pattern that matches the text between two offsets.
func (s *splitter) split(re *syntax.Regexp, from, to int) {
	switch {
	case !hasGroup(re):
	case re.Op == syntax.OpCapture:
		s.groups[2*re.Cap], s.groups[2*re.Cap+1] = from, to
		s.split(re.Sub[0], from, to)
	case re.Op == syntax.OpAlternate:
		if i := slices.IndexFunc(re.Sub, func(sub *syntax.Regexp) bool { return s.spans(sub, from, to) }); i >= 0 {
			s.split(re.Sub[i], from, to)
		}
	case re.Op == syntax.OpConcat:
		for rest := re.Sub; slices.ContainsFunc(rest, hasGroup); {
			var first []*syntax.Regexp
			first, rest = firstPart(rest)
			middle := s.middle(sequence(first), sequence(rest), from, to)
			s.split(first[0], from, middle)
			from = middle
		}
	default:
		s.splitRepeat(re, from, to)
	}
}

// splitRepeat finds the last round of a repeat, which alone sets groups.
func (s *splitter) splitRepeat(re *syntax.Regexp, from, to int) {
	round := re.Sub[0]
	least, most := counts(re)
	if least > 0 {
		s.split(round, s.middle(repeat(round, least-1, most-1), round, from, to), to)
		return
	}
	for ; most != 0 && s.steps <= maxSplitSteps; most-- {
		if s.spans(round, from, to) {
			s.split(round, from, to)
			return
		}
		if from = s.middle(round, repeat(round, 0, most-1), from, to); from == to {
			return
		}
	}
}

func sequence(items []*syntax.Regexp) *syntax.Regexp {
	return &syntax.Regexp{Op: syntax.OpConcat, Sub: items}
}

func repeat(round *syntax.Regexp, least, most int) *syntax.Regexp {
	return &syntax.Regexp{Op: syntax.OpRepeat, Sub: []*syntax.Regexp{round}, Min: least, Max: most}
}

// middle returns the last offset at which one pattern can end and the next begin.
func (s *splitter) middle(first, second *syntax.Regexp, from, to int) int {
	for _, middle := range slices.Backward(s.ends(first, []int{from}, to)) {
		if s.spans(second, middle, to) {
			return middle
		}
	}
	return to
}

func (s *splitter) spans(re *syntax.Regexp, from, to int) bool {
	return slices.Contains(s.ends(re, []int{from}, to), to)
}

// ends lists in order where a pattern can end, up to a limit, if it begins at one of some offsets.
func (s *splitter) ends(re *syntax.Regexp, starts []int, limit int) (ends []int) {
	if s.steps += len(starts) + 1; s.steps > maxSplitSteps {
		return nil
	}
	switch {
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture:
		for _, sub := range re.Sub {
			starts = s.ends(sub, starts, limit)
		}
		return starts
	case re.Op == syntax.OpAlternate:
		for _, sub := range re.Sub {
			ends = append(ends, s.ends(sub, starts, limit)...)
		}
	case isRepeat(re):
		ends = s.repeatEnds(re, starts, limit)
	default:
		for _, start := range starts {
			if end, ok := s.advance(re, start); ok && end <= limit {
				ends = append(ends, end)
			}
		}
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

func (s *splitter) repeatEnds(re *syntax.Regexp, reached []int, limit int) (ends []int) {
	least, most := counts(re)
	seen := map[int]bool{}
	for round := 0; len(reached) > 0; round++ {
		if round >= least {
			reached = slices.DeleteFunc(slices.Clone(reached), func(end int) bool { return seen[end] })
			for _, end := range reached {
				seen[end], ends = true, append(ends, end)
			}
		}
		if round == most {
			break
		}
		reached = s.ends(re.Sub[0], reached, limit)
	}
	return ends
}

var emptyOps = map[syntax.Op]syntax.EmptyOp{
	syntax.OpEmptyMatch: 0, syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

// advance matches a pattern that has no parts.
func (s *splitter) advance(re *syntax.Regexp, at int) (end int, ok bool) {
	next, width := utf8.DecodeRuneInString(s.text[at:])
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return at + width, width > 0 && (next != '\n' || re.Op == syntax.OpAnyChar)
	case syntax.OpCharClass:
		return at + width, width > 0 && (&syntax.Inst{Rune: re.Rune}).MatchRune(next)
	case syntax.OpLiteral:
		for i := range re.Rune {
			next, width = utf8.DecodeRuneInString(s.text[at:])
			if at += width; width == 0 || !(&syntax.Inst{Rune: re.Rune[i : i+1], Arg: uint32(re.Flags)}).MatchRune(next) {
				return 0, false
			}
		}
		return at, true
	}
	needed, isEmpty := emptyOps[re.Op]
	before, _ := utf8.DecodeLastRuneInString(s.text[:at])
	return at, isEmpty && syntax.EmptyOpContext(ifElse(at == 0, -1, before), ifElse(width == 0, -1, next))&needed == needed
}
