package param

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"catdb/internal/phrase"
)

// ErrSettings is wrapped by every error that the `params` argument causes.
var ErrSettings = errors.New("params")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrSettings, fmt.Errorf(format, args...))
}

// Settings is the parsed `params` JSON, by parameter name.
type Settings map[string]Setting

// Setting is what the user asks of one parameter or element. With none of
// fixed, list and fields it frees.
type Setting struct {
	fixed           *float64
	list            []Setting
	fields          map[string]Setting // bounds or element names: only the spec can tell
	flag            *bool              // true or false, inside bounds
	equal, shared   bool
	sharedBy        string // a column, within each value of which it is shared
	min, max, start *float64
	hierarchy
}

const (
	deepestSetting = 3 // parameter, element, bound
	settingForms   = `a number, an array, an object, "free", "equal" or "shared"`
)

var boundsKeys = []string{"min", "max", "start", "equal", "shared"}

// Parse reads the `params` JSON. Empty text sets nothing.
func Parse(text string) (Settings, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return Settings{}, nil
	}
	if text[0] != '{' {
		return nil, invalid(`must be a JSON object, such as {"gamma": "free"}`)
	}
	all, err := parseSetting(json.RawMessage(text), "", 0)
	return all.fields, err
}

// Share reports whether any setting asks for one value for all groups.
func (s Settings) Share() bool { return Setting{fields: s}.shares() }

func (s Setting) shares() bool {
	if field := s.fields["shared"]; s.shared || field.sharedBy != "" || field.flag != nil && *field.flag {
		return true
	}
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(s.list), maps.Values(s.fields)), Setting.shares)
}

func parseSetting(raw json.RawMessage, path string, depth int) (s Setting, err error) {
	if depth > deepestSetting || bytes.Equal(raw, []byte("null")) {
		return s, invalid("%s must be %s", path, settingForms)
	}
	switch raw[0] {
	case '{':
		return parseObject(raw, path, depth)
	case '[':
		return parseArray(raw, path, depth)
	case '"':
		return parseWord(raw, path)
	case 't', 'f':
		err = json.Unmarshal(raw, &s.flag)
	default:
		err = json.Unmarshal(raw, &s.fixed)
	}
	if err != nil {
		return s, invalid("%s: %s is not a finite number", path, raw)
	}
	return s, nil
}

func parseObject(raw json.RawMessage, path string, depth int) (s Setting, err error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(raw, &fields); err != nil {
		return s, invalid("not valid JSON: %w", err)
	}
	if depth == 1 {
		if s.hierarchy, err = takeHierarchy(fields, path); err != nil {
			return s, err
		}
	}
	s.fields = make(map[string]Setting, len(fields))
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if s.fields[name], err = parseSetting(fields[name], strings.TrimSpace(path+" "+name), depth+1); err != nil {
			return s, err
		}
	}
	return s, nil
}

func parseArray(raw json.RawMessage, path string, depth int) (s Setting, err error) {
	var items []json.RawMessage
	if err := json.Unmarshal(raw, &items); err != nil {
		return s, invalid("not valid JSON: %w", err)
	}
	s.list = make([]Setting, len(items))
	for i, item := range items {
		if s.list[i], err = parseSetting(item, path, depth+1); err != nil {
			return s, err
		}
	}
	return s, nil
}

func parseWord(raw json.RawMessage, path string) (Setting, error) {
	var word string
	if err := json.Unmarshal(raw, &word); err != nil {
		return Setting{}, invalid("not valid JSON: %w", err)
	}
	if words := []string{"free", "equal", "shared"}; !slices.Contains(words, word) {
		if strings.HasSuffix(path, " covariates") {
			return Setting{}, invalid("%s must be a list of names, such as [%q]", path, word)
		}
		if strings.HasSuffix(path, " shared") && word != "" {
			return Setting{sharedBy: word}, nil
		}
		return Setting{}, invalid("%s: %w, or give a number", path, phrase.Unknown("setting", word, words))
	}
	return Setting{equal: word == "equal", shared: word == "shared"}, nil
}

// asBounds reads an object's fields as bounds.
func (s Setting) asBounds(label string) (Setting, error) {
	var bounds Setting
	numbers := map[string]**float64{"min": &bounds.min, "max": &bounds.max, "start": &bounds.start}
	flags := map[string]*bool{"equal": &bounds.equal, "shared": &bounds.shared}
	for _, key := range slices.Sorted(maps.Keys(s.fields)) {
		field := s.fields[key]
		switch {
		case numbers[key] != nil && field.fixed != nil:
			*numbers[key] = field.fixed
		case numbers[key] != nil:
			return s, invalid("%s of %s must be a number", key, label)
		case flags[key] != nil && field.flag != nil:
			*flags[key] = *field.flag
		case key == "shared" && field.sharedBy != "":
			bounds.shared, bounds.sharedBy = true, field.sharedBy
		case key == "shared":
			return s, invalid("shared of %s must be true, false or the name of a group_by column", label)
		case flags[key] != nil:
			return s, invalid("%s of %s must be true or false", key, label)
		default:
			return s, invalid("%s: %w", label, phrase.Unknown("key", key, boundsKeys))
		}
	}
	return bounds, nil
}

// namesElements reports whether an object's keys are element names rather than
// bounds. A dimension may be called "min", and then the name wins.
func (s Setting) namesElements(spec *Spec) bool {
	if len(spec.Elements) == 1 && spec.Elements[0].Name == "" {
		return false
	}
	for key := range s.fields {
		isElement := func(e Element) bool { return e.Name == key }
		if !slices.Contains(boundsKeys, key) || slices.ContainsFunc(spec.Elements, isElement) {
			return true
		}
	}
	return false
}
