package images

import (
	"fmt"
	"image"
	"io"
	"strconv"

	"github.com/bep/imagemeta"
	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
)

// orientation is EXIF's number, from 1 to 8, for how a camera stored a picture.
type orientation uint8

const upright orientation = 1

// turns maps a stored x and y to the upright ones, but for a shift.
var turns = map[orientation]f64.Aff3{
	2: {-1, 0, 0, 0, 1, 0},
	3: {-1, 0, 0, 0, -1, 0},
	4: {1, 0, 0, 0, -1, 0},
	5: {0, 1, 0, 1, 0, 0},
	6: {0, -1, 0, 1, 0, 0},
	7: {0, -1, 0, -1, 0, 0},
	8: {0, 1, 0, -1, 0, 0},
}

var metadataFormats = map[string]imagemeta.ImageFormat{"jpeg": imagemeta.JPEG, "png": imagemeta.PNG}

// readOrientation takes damaged metadata for none, as the programs that show a picture do.
func readOrientation(file io.ReadSeeker, format string) orientation {
	found := upright
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return found
	}
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: file, ImageFormat: metadataFormats[format], Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Tag == "Orientation" && tag.Namespace == "IFD0" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			// Some programs write it as a wider integer than the standard's.
			if number, _ := strconv.Atoi(fmt.Sprint(tag.Value)); number >= 1 && number <= 8 {
				found = orientation(number)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return found
}

// size is that of a stored picture once it is upright.
func (o orientation) size(stored Size) Size {
	if o != upright && turns[o][0] == 0 {
		return Size{stored.Height, stored.Width}
	}
	return stored
}

func (o orientation) apply(picture image.Image) image.Image {
	if o == upright {
		return picture
	}
	turn, size := turns[o], o.size(sizeOf(picture))
	turn[2] = max(0, -turn[0]-turn[1]) * float64(size.Width)
	turn[5] = max(0, -turn[3]-turn[4]) * float64(size.Height)
	var turned draw.Image
	if _, photograph := picture.(*image.YCbCr); photograph {
		turned = image.NewRGBA(size.bounds())
	} else {
		turned = image.NewRGBA64(size.bounds())
	}
	draw.NearestNeighbor.Transform(turned, turn, picture, picture.Bounds(), draw.Src, nil)
	return turned
}

func sizeOf(picture image.Image) Size { return Size{picture.Bounds().Dx(), picture.Bounds().Dy()} }

func (s Size) bounds() image.Rectangle { return image.Rect(0, 0, s.Width, s.Height) }
