package loaders

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"strconv"

	"catdb/choices"
	"catdb/loaders/images"
	"catdb/loaders/source"
	"catdb/pgerr"
)

// pictures are images with their stimuli's ids.
type pictures struct {
	*images.Set
	ids []string
	// numbered marks images that had no ids but their positions.
	numbered bool
}

func findPictures(ctx context.Context, request Request) (*pictures, error) {
	others := request
	others.Kind, others.Files, others.As, others.IDs, others.Size, others.Array = "", nil, "", "", "", ""
	if !reflect.DeepEqual(others, Request{}) {
		return nil, pgerr.Invalid("images take only --as, --size, --ids, --array, --replace and --append")
	}
	size, err := images.ParseSize(request.Size)
	if err != nil {
		return nil, err
	}
	files, many, err := expand(request.Files, func(string) bool { return true })
	switch {
	case err != nil:
		return nil, err
	case !many && source.IsArray(files[0]):
		found, err := picturesInArray(ctx, request, files[0], size)
		return found, source.Explain(files[0], err)
	case request.IDs != "" || request.Array != "":
		return nil, pgerr.Invalid("--ids and --array apply to one array; the id of an image file is its name")
	}
	return picturesInFiles(ctx, files, size)
}

func picturesInArray(ctx context.Context, request Request, path string, size images.Size) (found *pictures, err error) {
	request.Kind, request.Size, request.Expected = Table, "", []string{Images}
	w, err := newWorkspace(request)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	array, err := source.OpenArray(w.conn, path, request.Options)
	if err != nil {
		return nil, err
	}
	found = &pictures{ids: array.IDs}
	if found.Set, err = images.FromArray(array, size); err != nil {
		return nil, err
	}
	if request.IDs != "" {
		if found.ids, err = w.readIDs(ctx); err != nil {
			return nil, err
		}
	} else if found.numbered = found.ids == nil; found.numbered {
		for i := range found.Len {
			found.ids = append(found.ids, strconv.Itoa(i))
		}
	}
	if len(found.ids) != found.Len {
		return nil, pgerr.Invalid("there are %s for %s", counted(len(found.ids), "id"), counted(found.Len, "image"))
	}
	return found, checkIDs(found.ids, func(i int) string { return "image " + strconv.Itoa(i) })
}

func picturesInFiles(ctx context.Context, files []string, size images.Size) (found *pictures, err error) {
	found = &pictures{}
	var paths, others []string
	for _, file := range files {
		if stem, _ := source.Split(file); images.IsFile(file) {
			paths, found.ids = append(paths, file), append(found.ids, stem)
		} else {
			others = append(others, filepath.Base(file))
		}
	}
	if len(paths) == 0 {
		return nil, pgerr.Invalid("there is no PNG or JPEG file among %s", choices.First(others, mostNamed)).
			WithHint("Give a folder or files ending in .png, .jpg or .jpeg, or one .npy or .npz file.")
	}
	if err := checkIDs(found.ids, func(i int) string { return paths[i] }); err != nil {
		return nil, err
	}
	if found.Set, err = images.FromFiles(ctx, paths, size); err == nil && len(others) > 0 {
		found.Notes = append(found.Notes, "not PNG or JPEG, so not loaded: "+choices.First(others, mostNamed))
	}
	return found, err
}

func checkIDs(ids []string, describe func(image int) string) error {
	owners := make(map[string]int, len(ids))
	for i, id := range ids {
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
