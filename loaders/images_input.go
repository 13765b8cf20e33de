package loaders

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/loaders/images"
	"catdb/loaders/source"
)

// pictures are images with their stimuli's ids.
type pictures struct {
	*images.Set
	ids []string
	// numbered marks images that had no ids but their positions.
	numbered bool
	// categories is nil unless the images lie in a subfolder for each.
	categories []string
	// respelt holds the notes on ids and categories that differ from their names.
	respelt []string
	// close releases the array, if the images lie in one.
	close func() error
}

func findPictures(ctx context.Context, request Request) (*pictures, error) {
	subfolders := imageSubfolders(request.Files)
	if len(subfolders) > 0 && request.IDs == "" && request.Array == "" {
		if top, _ := dataFiles(request.Files[0], images.IsFile); len(top) == 0 {
			return picturesByCategory(ctx, subfolders)
		}
	}
	files, many, err := expand(request.Files, func(string) bool { return true })
	switch {
	case err != nil:
		return nil, err
	case !many && source.IsArray(files[0]):
		found, err := picturesInArray(ctx, request, files[0])
		return found, source.Explain(files[0], err)
	case request.IDs != "" || request.Array != "":
		return nil, pgerr.Invalid("--ids and --array apply to one array; the id of an image file is its name")
	}
	found, err := picturesInFiles(ctx, files, fileStem)
	if err == nil {
		found.noteUnread(subfolders)
	}
	return found, err
}

func fileStem(path string) string {
	stem, _ := source.Split(path)
	return stem
}

func folderName(path string) string { return filepath.Base(filepath.Dir(path)) }

// imageSubfolders returns the folders that lie in the only argument.
func imageSubfolders(arguments []string) (folders []string) {
	if len(arguments) != 1 {
		return nil
	}
	entries, _ := os.ReadDir(arguments[0])
	for _, entry := range entries {
		path := filepath.Join(arguments[0], entry.Name())
		if info, err := os.Stat(path); err == nil && info.IsDir() && !isHidden(entry.Name()) && entry.Name() != "__MACOSX" {
			folders = append(folders, path)
		}
	}
	return folders
}

func (p *pictures) noteUnread(folders []string) {
	if len(folders) > 0 {
		p.Notes = append(p.Notes, "subfolders that were not loaded: "+phrase.First(folders, maxNamed))
	}
}

// picturesByCategory takes each folder's name for the category of its images.
func picturesByCategory(ctx context.Context, folders []string) (*pictures, error) {
	var files, deeper []string
	for _, folder := range folders {
		inside, err := dataFiles(folder, func(string) bool { return true })
		if err != nil {
			return nil, err
		}
		files, deeper = append(files, inside...), append(deeper, imageSubfolders([]string{folder})...)
	}
	paths := slices.DeleteFunc(slices.Clone(files), func(path string) bool { return !images.IsFile(path) })
	if len(paths) == 0 && len(deeper) > 0 {
		return nil, pgerr.Invalid("there are folders such as %s where the images should be", deeper[0]).WithHint("Give the folder whose subfolders are the categories.")
	}
	id, stems := fileStem, each(paths, fileStem)
	repeats := len(slices.Compact(slices.Sorted(slices.Values(stems)))) < len(stems)
	if repeats {
		id = func(path string) string { return folderName(path) + "/" + fileStem(path) }
	}
	found, err := picturesInFiles(ctx, files, id)
	if err != nil {
		return nil, err
	}
	if found.categories = each(paths, folderName); repeats {
		found.Notes = append(found.Notes, "the folders share file names, so the ids are such as "+found.ids[0])
	}
	found.spellAsIDs(found.categories)
	found.noteUnread(deeper)
	return found, nil
}

func picturesInArray(ctx context.Context, request Request, path string) (*pictures, error) {
	request.Kind, request.Size, request.Preferred = Table, "", Images
	w, err := newWorkspace(request)
	if err != nil {
		return nil, err
	}
	array, err := source.OpenStack(w.conn, path, request.Options)
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	found := &pictures{ids: array.IDs, close: func() error { return errors.Join(array.Close(), w.close()) }}
	if found.Set, err = images.FromArray(array); err == nil {
		err = found.nameRows(ctx, w)
	}
	if err != nil {
		return nil, errors.Join(err, found.close())
	}
	return found, nil
}

func (p *pictures) nameRows(ctx context.Context, w *workspace) (err error) {
	if w.IDs != "" {
		if p.ids, err = w.readIDs(ctx); err != nil {
			return err
		}
	} else if p.numbered = p.ids == nil; p.numbered {
		for i := range p.Len {
			p.ids = append(p.ids, strconv.Itoa(i))
		}
	}
	if len(p.ids) != p.Len {
		return pgerr.Invalid("there are %s for %s", counted(len(p.ids), "id"), counted(p.Len, "image"))
	}
	return p.settleIDs(func(i int) string { return "image " + strconv.Itoa(i) })
}

func picturesInFiles(ctx context.Context, files []string, id func(path string) string) (found *pictures, err error) {
	found = &pictures{close: func() error { return nil }}
	var paths, others []string
	for _, file := range files {
		if images.IsFile(file) {
			paths, found.ids = append(paths, file), append(found.ids, id(file))
		} else {
			others = append(others, filepath.Base(file))
		}
	}
	if len(paths) == 0 {
		return nil, pgerr.Invalid("there is no PNG or JPEG file among %s", phrase.First(others, maxNamed)).
			WithHint("Give a folder or files ending in .png, .jpg or .jpeg, or one .npy or .npz file.")
	}
	if err := found.settleIDs(func(i int) string { return paths[i] }); err != nil {
		return nil, err
	}
	if found.Set, err = images.FromFiles(ctx, paths); err == nil && len(others) > 0 {
		found.Notes = append(found.Notes, "not PNG or JPEG, so not loaded: "+phrase.First(others, maxNamed))
	}
	return found, err
}

// spellAsIDs spells names as the other tables do their ids, so that 1.0.png meets its judgments.
func (p *pictures) spellAsIDs(names []string) {
	var respelt string
	for i, name := range names {
		if names[i] = cell.ID(name); names[i] != name && respelt == "" {
			respelt = name
		}
	}
	if respelt != "" {
		p.respelt = append(p.respelt, fmt.Sprintf("read names such as %q as %q", respelt, cell.ID(respelt)))
	}
}

func (p *pictures) settleIDs(describe func(image int) string) error {
	p.spellAsIDs(p.ids)
	owners := make(map[string]int, len(p.ids))
	for i, id := range p.ids {
		if id == "" {
			return pgerr.Invalid("%s has an empty id", describe(i))
		}
		if owner, taken := owners[id]; taken {
			return pgerr.Invalid("both %s and %s would be the stimulus %q", describe(owner), describe(i), id)
		}
		owners[id] = i
	}
	return nil
}
