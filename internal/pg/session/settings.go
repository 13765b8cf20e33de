package session

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/catalog"
	"catdb/internal/pg/pgerr"
)

// Setting is a run-time parameter and its value.
type Setting = catalog.Setting

// settings are one session's run-time parameters. They are locked because
// DuckDB's threads reach them through current_setting and set_config.
type settings struct {
	mu      sync.Mutex
	initial map[string]string // from the startup message: what RESET returns to
	settingValues
	committed map[string]string // session, as of the transaction's start; nil while unchanged
	changes   int
	reported  map[string]string
	// reportedAt is the value of changes when reported was last brought up to date.
	reportedAt int
}

// settingValues are keyed by lower-case name.
type settingValues struct {
	session map[string]string
	local   map[string]string // until the transaction ends
}

func newSettings(user string, isAdmin bool, startup map[string]string) (*settings, error) {
	s := &settings{settingValues: settingValues{map[string]string{}, map[string]string{}}, reported: map[string]string{}, reportedAt: -1}
	given, err := startupOptions(startup["options"])
	if err != nil {
		return nil, err
	}
	maps.Copy(given, startup)
	for name, value := range given {
		if name == "user" || name == "database" || name == "options" {
			continue
		}
		if err := s.set(name, &value, false); err != nil {
			return nil, err
		}
	}
	s.session["session_authorization"], s.session["is_superuser"] = user, onOff(isAdmin)
	s.end(true)
	s.initial = maps.Clone(s.session)
	return s, nil
}

// startupOptions reads libpq's "-c name=value" and "--name=value".
func startupOptions(options string) (map[string]string, error) {
	const escapedSpace = "\x00"
	given := map[string]string{}
	for _, word := range strings.Fields(strings.ReplaceAll(options, `\ `, escapedSpace)) {
		if word = strings.TrimPrefix(strings.TrimPrefix(word, "--"), "-c"); word == "" {
			continue
		}
		name, value, ok := strings.Cut(strings.ReplaceAll(word, escapedSpace, " "), "=")
		if !ok {
			return nil, pgerr.New(pgerrcode.SyntaxError, "invalid command-line argument for server process: %s", word)
		}
		given[strings.ReplaceAll(name, "-", "_")] = value
	}
	return given, nil
}

func (s *settings) lookup(key string) (string, bool) {
	if value, ok := s.local[key]; ok {
		return value, true
	}
	if value, ok := s.session[key]; ok {
		return value, true
	}
	known, ok := knownSettings[key]
	if known.perTransaction {
		return s.lookup("default_" + key)
	}
	return known.value, ok
}

func (s *settings) get(key string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, _ := s.lookup(key)
	return value
}

func (s *settings) show(name string) (Setting, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := strings.ToLower(name)
	value, ok := s.lookup(key)
	if !ok {
		return Setting{}, unknownSetting(name)
	}
	return Setting{Name: cmp.Or(knownSettings[key].name, key), Value: value}, nil
}

func unknownSetting(name string) error {
	return pgerr.New(pgerrcode.UndefinedObject, "unrecognized configuration parameter %q", name)
}

func (s *settings) all() []Setting {
	var all []Setting
	for _, key := range slices.Sorted(maps.Keys(knownSettings)) {
		all = append(all, Setting{Name: knownSettings[key].name, Value: s.get(key), Reset: s.resetValue(key)})
	}
	return all
}

func (s *settings) resetValue(key string) string {
	if value, ok := s.initial[key]; ok {
		return value
	}
	return knownSettings[key].value
}

// set changes a setting, or resets it when value is nil.
func (s *settings) set(name string, value *string, local bool) error {
	key := strings.ToLower(name)
	known, ok := knownSettings[key]
	switch {
	case !ok && strings.Contains(key, "."):
		known.parse = anyText // applications keep values of their own under dotted names
	case !ok:
		return unknownSetting(name)
	case known.parse == nil && value != nil:
		return pgerr.New(pgerrcode.CantChangeRuntimeParam, "parameter %q cannot be changed", name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	parsed := s.resetValue(key)
	if value != nil {
		var err error
		if parsed, err = known.parse(*value); err != nil {
			return pgerr.From(fmt.Errorf("invalid value for parameter %q: %q: %w", cmp.Or(known.name, name), *value, err), pgerrcode.InvalidParameterValue)
		}
	}
	s.beforeChange()
	if local || known.perTransaction {
		s.local[key] = parsed
		return nil
	}
	// A new default is for later transactions.
	if current, isDefault := strings.CutPrefix(key, "default_"); isDefault && knownSettings[current].perTransaction {
		s.local[current], _ = s.lookup(current)
	}
	delete(s.local, key)
	s.session[key] = parsed
	return nil
}

func (s *settings) beforeChange() {
	if s.committed == nil {
		s.committed = maps.Clone(s.session)
	}
	s.changes++
}

func (s *settings) resetAll() {
	values := s.snapshot()
	maps.DeleteFunc(values.local, func(key, _ string) bool { return !knownSettings[key].perTransaction })
	s.restore(settingValues{s.initial, values.local})
}

func (s *settings) snapshot() settingValues {
	s.mu.Lock()
	defer s.mu.Unlock()
	return settingValues{maps.Clone(s.session), maps.Clone(s.local)}
}

func (s *settings) restore(values settingValues) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beforeChange()
	s.settingValues = settingValues{maps.Clone(values.session), maps.Clone(values.local)}
}

// end keeps or undoes the transaction's changes.
func (s *settings) end(commit bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.committed == nil {
		return
	}
	if !commit {
		s.session = s.committed
	}
	clear(s.local)
	s.committed = nil
	s.changes++
}

// version changes whenever a value may have.
func (s *settings) version() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changes
}

func (s *settings) keepsSnapshot() bool { return s.get("transaction_isolation") == repeatableRead }

func (s *settings) readOnly() bool { return s.get("transaction_read_only") == "on" }

func (s *settings) searchPath() []string {
	names, _ := splitIdentifiers(s.get("search_path"), ',')
	return names
}

func (s *settings) statementTimeout() time.Duration {
	timeout, _ := parseDuration(s.get("statement_timeout"))
	return timeout
}

func (s *settings) wants(level messageLevel) bool {
	return slices.Index(messageLevels, strings.ToLower(string(level))) >= slices.Index(messageLevels, s.get("client_min_messages"))
}

// ChangedSettings returns what ParameterStatus has yet to tell the client.
func (s *Session) ChangedSettings() []Setting {
	settings := s.settings
	if settings.reportedAt == settings.version() {
		return nil
	}
	settings.reportedAt = settings.version()
	var changed []Setting
	for _, setting := range settings.all() {
		last, sent := settings.reported[setting.Name]
		if knownSettings[strings.ToLower(setting.Name)].reported && (!sent || last != setting.Value) {
			settings.reported[setting.Name] = setting.Value
			changed = append(changed, setting)
		}
	}
	return changed
}
