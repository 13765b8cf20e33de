package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/rs/zerolog/log"

	"catdb/internal/pg/pgerr"
)

func refusal(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerrcode.ObjectNotInPrerequisiteState, format, args...)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// CheckNoLog refuses to let a new file take a name that has a log, which DuckDB would delete or replay.
func CheckNoLog(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	for _, suffix := range []string{logSuffix, sideLogSuffix} {
		if name := Stem(path) + suffix; exists(name) {
			return refusal("%s already exists, and holds commits of a database that is no longer at %s", name, path).
				WithHint("If the database was renamed or moved, do the same to this log. If it is gone for good, remove the log.")
		}
	}
	return nil
}

// checkLog runs under the lock, before DuckDB replays whatever log it finds.
func (f *dataFile) checkLog() error {
	name := f.stem + logSuffix
	r, err := openLog(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && exists(f.stem+sideLogSuffix):
		return refusal("%s continues the log %s, which is missing", f.stem+sideLogSuffix, name).
			WithHint("Bring that log back. To open the database without the commits of either, move this one away.")
	case errors.Is(err, fs.ErrNotExist):
		return f.checkMissingLog()
	case errors.Is(err, errNoLogHeader):
		// A crash during its first write leaves next to nothing.
		if info, err := os.Stat(name); err != nil || info.Size() < 64 {
			return err
		}
		return refusal("the log %s is damaged, or is not a log", name).WithHint("To open the database without it, move it away.")
	case err != nil:
		return err
	}
	defer r.file.Close()
	commits, err := r.newCommits()
	if err != nil || len(commits) == 0 && r.id == f.header.id() && r.checkpoints == f.header.checkpoints() {
		return err
	}
	if err := f.checkOwnLog(r, commits); err != nil {
		return err
	}
	f.torn = r.checkpoints == f.header.checkpoints() && hasCheckpoint(commits)
	mark := f.header.stamp()
	if mark.log == 0 || r.checkpoints != f.header.checkpoints() {
		return nil
	}
	if mark.log != r.checkpoints+1 {
		mark.holds = 0
	}
	if at := slices.IndexFunc(commits, func(c loggedCommit) bool { return c.namesBlocks && uint64(c.end) > mark.holds }); at >= 0 {
		return f.cutLog(r, commits[at].start)
	}
	return nil
}

func hasCheckpoint(commits []loggedCommit) bool {
	return slices.ContainsFunc(commits, func(c loggedCommit) bool { return c.isCheckpoint })
}

func (f *dataFile) checkOwnLog(r *logReader, commits []loggedCommit) error {
	const moveAway = "If you restored or replaced the database, move the log away: it is of use only beside the file that it was written for."
	mark := f.header.stamp()
	stamped := mark.log == r.checkpoints+1
	// A crash can come between a checkpoint and the removal of its log.
	follows := r.checkpoints == f.header.checkpoints() || r.checkpoints+1 == f.header.checkpoints() && hasCheckpoint(commits)
	diverges := stamped && mark.first != 0 && len(commits) > 0 && mark.first != commits[0].digest
	if r.id != f.header.id() || !follows || diverges {
		return refusal("the log %s belongs to another database than %s, or to another state of it", r.file.Name(), f.path).WithHint(moveAway)
	}
	if stamped {
		return nil
	}
	// The file is a copy from before the log began, or its writer does not stamp. Only the times can tell.
	changed, err := changeTime(f.path)
	if err != nil {
		return err
	}
	for _, suffix := range []string{logSuffix, sideLogSuffix} {
		if logged, err := changeTime(f.stem + suffix); err == nil && !changed.After(logged) {
			return nil
		}
	}
	return refusal("%s was changed after its log %s, which may not belong to it", f.path, r.file.Name()).
		WithHint("%s If this is the very file that was open when the program ended, touch the log to have it applied.", moveAway)
}

// cutLog ends the log before a commit whose blocks the file may lack. Either that
// commit was never acknowledged, or the file is a copy from before it.
func (f *dataFile) cutLog(r *logReader, length int64) error {
	kept := fmt.Sprintf("%s.wal.%d", f.stem, time.Now().Unix())
	if err := copyFile(context.Background(), kept, r.file); err != nil {
		return err
	}
	log.Warn().Str("file", f.path).Str("whole_log", kept).
		Msg("the end of the log was not applied: it was cut off by a crash before it was acknowledged, or the file is a copy from before it")
	return os.Truncate(r.file.Name(), length)
}

// checkMissingLog looks for the log of a file that was renamed after a crash.
func (f *dataFile) checkMissingLog() error {
	mark := f.header.stamp()
	hadLog := mark.log == f.header.checkpoints()+1 && mark.first != 0
	if !hadLog && mark.log != 0 {
		return nil
	}
	folder := filepath.Dir(f.stem)
	entries, _ := os.ReadDir(folder) // a folder that cannot be listed can still be used
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		if owner, isLog := strings.CutSuffix(name, logSuffix); isLog && entry.Type().IsRegular() && !exists(owner) && f.isContinuedBy(name) {
			return refusal("the latest commits of %s are in %s", f.path, name).WithHint("Rename that log to %s.", f.stem+logSuffix)
		}
	}
	if hadLog {
		log.Warn().Str("file", f.path).Str("log", f.stem+logSuffix).
			Msg("the file lacks its latest commits: it was copied while in use, or parted from its log after a crash; bring the log here before you change anything")
	}
	return nil
}

func (f *dataFile) isContinuedBy(name string) bool {
	r, err := openLog(name)
	if err != nil {
		return false
	}
	defer r.file.Close()
	return r.id == f.header.id() && r.checkpoints == f.header.checkpoints()
}
