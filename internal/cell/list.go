package cell

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode"
)

var (
	errUnclosed   = errors.New("a bracket or quote is not closed")
	errNested     = errors.New("it holds a nested list")
	errEmptyItem  = errors.New("one of its items is empty")
	errAfterQuote = errors.New("text follows a closing quote")
)

// AppendList appends the ids of a list: ids split by spaces or commas, or an
// array as JSON, PostgreSQL, Python, NumPy or R prints it.
func AppendList(ids []string, text string) ([]string, error) {
	start := len(ids)
	ids, err := AppendItems(ids, text)
	for i := start; i < len(ids); i++ {
		ids[i] = ID(ids[i])
	}
	return ids, err
}

// AppendItems appends the items of such a list as they are spelt.
func AppendItems(ids []string, text string) ([]string, error) {
	text = strings.TrimSpace(text)
	for _, brackets := range [...][2]string{{"[", "]"}, {"{", "}"}, {"(", ")"}, {"c(", ")"}} {
		if inner, opened := strings.CutPrefix(text, brackets[0]); opened {
			inner, closed := strings.CutSuffix(inner, brackets[1])
			if !closed {
				return nil, errUnclosed
			}
			// NumPy alone leaves the commas out.
			return appendBracketed(ids, inner, brackets[0] == "[" && !strings.Contains(inner, ","))
		}
	}
	for id := range strings.FieldsFuncSeq(text, endsWord) {
		ids = append(ids, id)
	}
	return ids, nil
}

func endsWord(r rune) bool { return r == ',' || unicode.IsSpace(r) }

func appendBracketed(ids []string, rest string, spacesSplit bool) ([]string, error) {
	for rest = strings.TrimSpace(rest); rest != ""; {
		id, after, err := cutItem(rest, spacesSplit)
		if err != nil {
			return nil, err
		}
		if id = strings.TrimSpace(id); id == "" {
			return nil, errEmptyItem
		}
		ids = append(ids, id)
		rest = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(after), ","))
	}
	return ids, nil
}

func cutItem(text string, spacesSplit bool) (item, rest string, err error) {
	switch text[0] {
	case '[', '{':
		return "", "", errNested
	case '"', '\'':
		return cutQuoted(text)
	}
	end := strings.IndexFunc(text, func(r rune) bool { return r == ',' || spacesSplit && unicode.IsSpace(r) })
	if end < 0 {
		end = len(text)
	}
	item = text[:end]
	if whole, ok := strings.CutSuffix(item, "."); ok && skipDigits(whole, 0) == len(whole) {
		item = whole // NumPy prints 7.0 as 7.
	}
	return item, text[end:], nil
}

func cutQuoted(text string) (item, rest string, err error) {
	var plain strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			item, rest = plain.String(), text[i+1:]
			if rest != "" && strings.IndexFunc(rest, endsWord) != 0 {
				return "", "", errAfterQuote
			}
			// JSON's escapes mean more than the next character. Others escape only quotes and \.
			if strings.Contains(text[:i], `\`) && json.Unmarshal([]byte(text[:i+1]), &item) != nil {
				item = plain.String()
			}
			return item, rest, nil
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return "", "", errUnclosed
}
