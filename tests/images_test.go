package tests

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"
)

// writeArray writes values as an .npy file. The header is such as "'<f4', 'fortran_order': False, 'shape': (2, 3)".
func writeArray[T uint8 | int64 | float32](s shell, name, header string, values []T) {
	s.t.Helper()
	header = "{'descr': " + header + ", }\n"
	file, err := binary.Append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), binary.LittleEndian, []byte(header))
	if err == nil {
		file, err = binary.Append(file, binary.LittleEndian, values)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.write(name, string(file))
}

func (s shell) writeImage(name string, canvas draw.Image, fill color.Color) {
	s.t.Helper()
	draw.Draw(canvas, canvas.Bounds(), image.NewUniform(fill), image.Point{}, draw.Src)
	var file bytes.Buffer
	var err error
	if strings.HasSuffix(name, ".png") {
		err = png.Encode(&file, canvas)
	} else {
		err = jpeg.Encode(&file, canvas, &jpeg.Options{Quality: 100})
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.write(name, file.String())
}

func (s shell) storedImage(table, stimulus string) image.Image {
	s.t.Helper()
	rows := s.run("sql", "--format", "csv", "-c", "SELECT encode(image, 'base64') AS png FROM "+table+" WHERE stimulus = '"+stimulus+"'")
	picture, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.Trim(strings.TrimPrefix(rows, "png"), "\"\n"))))
	if err != nil {
		s.t.Fatal(err)
	}
	return picture
}

const firstPixel = "SELECT stimulus, round(features[1] * 255), round(features[2] * 255), round(features[3] * 255) FROM "

func TestImageFilesOfEveryColourModel(t *testing.T) {
	s, _ := servedShell(t)
	square := image.Rect(0, 0, 16, 16)
	s.writeImage("in/007.png", image.NewGray16(square), color.Gray{Y: 100})
	s.writeImage("in/it's.v2.png", image.NewPaletted(square, color.Palette{color.Black, color.RGBA{R: 10, G: 20, B: 30, A: 255}}), color.RGBA{R: 10, G: 20, B: 30, A: 255})
	s.writeImage("in/glass.png", image.NewNRGBA(square), color.NRGBA{R: 255, A: 51})
	s.writeImage("in/photo.JPG", image.NewRGBA(image.Rect(0, 0, 400, 200)), color.Gray{Y: 200})
	s.write("in/notes.txt", "not an image")
	s.fails("in/007.png is 16×16 and in/photo.JPG is 400×200", "load", "d", "images", "in")
	s.fails("from 16 to 256", "load", "d", "images", "in", "--size", "1000")
	s.fails("--size 64", "load", "d", "images", "in/photo.JPG")
	s.fails("images take only", "load", "d", "images", "in", "--where", "true")
	s.fails("--size applies only to images", "load", "d", "table", "in/notes.txt", "--size", "16")
	s.prints("not loaded: notes.txt", "load", "d", "images", "in", "--size", "24x16")
	s.holds(firstPixel+"d.pixels ORDER BY 1", "007,100,100,100\nglass,255,204,204\nit's.v2,10,20,30\nphoto,200,200,200")
	s.holds("SELECT DISTINCT cardinality(p.features), cardinality(h.features), pg_typeof(h.features) FROM d.pixels p JOIN d.hog h USING (stimulus)", "1152,72,real[]")
	if size := s.storedImage("d.images", "photo").Bounds().Size(); size != image.Pt(96, 48) {
		t.Errorf("the thumbnail is %v", size)
	}
	s.prints("d.grey_pixels: 1 row, 1 stimulus, 256 dimensions (16×16 grey)", "load", "d", "images", "in/007.png", "--as", "grey")
}

func TestImageLoadsAreAllOrNothing(t *testing.T) {
	s, _ := servedShell(t)
	s.writeImage("a.png", image.NewGray(image.Rect(0, 0, 32, 16)), color.White)
	s.writeImage("b.png", image.NewGray(image.Rect(0, 0, 16, 32)), color.White)
	s.writeImage("a.jpg", image.NewGray(image.Rect(0, 0, 32, 16)), color.White)
	s.write("cut.png", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x00\x00\x00\x00:~\x9bU")
	s.run("load", "d", "images", "a.png")
	s.fails("--replace or --append", "load", "d", "images", "b.png")
	s.fails(`both a.png and a.jpg would be the stimulus "a"`, "load", "d", "images", "a.png", "a.jpg", "--replace")
	s.fails("cut.png: this is not a whole PNG", "load", "d", "images", "b.png", "cut.png", "--size", "16", "--replace")
	s.fails("cannot append 16×32 grey images", "load", "d", "images", "b.png", "--append")
	s.fails("already has the stimuli a", "load", "d", "images", "a.jpg", "--append")
	s.run("load", "d", "images", "b.png", "--append", "--size", "32x16")
	s.holds("SELECT stimulus FROM d.images JOIN d.pixels USING (stimulus) JOIN d.hog USING (stimulus) ORDER BY 1", "a\nb")
}

func TestImageArrays(t *testing.T) {
	s, _ := servedShell(t)
	const n, height, width, channels = 2, 16, 24, 3
	levels, byColumn := make([]uint8, n*height*width*channels), make([]float32, n*height*width*channels)
	for at := range levels {
		i, y, x, c := at/channels/width/height, at/channels/width%height, at/channels%width, at%channels
		levels[at] = uint8(at * at % 251)
		byColumn[i+n*(y+height*(x+width*c))] = float32(levels[at]) / 255
	}
	writeArray(s, "bytes.npy", "'|u1', 'fortran_order': False, 'shape': (2, 16, 24, 3)", levels)
	writeArray(s, "floats.npy", "'<f4', 'fortran_order': True, 'shape': (2, 16, 24, 3)", byColumn)
	writeArray(s, "planes.npy", "'|u1', 'fortran_order': False, 'shape': (2, 3, 16, 24)", levels)
	writeArray(s, "nan.npy", "'<f4', 'fortran_order': False, 'shape': (1, 16, 16)", append(make([]float32, 255), float32(math.NaN())))
	writeArray(s, "dim.npy", "'<f4', 'fortran_order': False, 'shape': (1, 16, 16)", slices.Repeat([]float32{1.2}, 256))
	s.write("ids.txt", "0\n1\n")
	s.write("three.txt", "a\nb\nc\n")
	s.prints("the rows are the stimuli 0, 1", "load", "d", "images", "bytes.npy")
	s.run("load", "d", "images", "floats.npy", "--as", "f", "--ids", "ids.txt")
	s.holds("SELECT count(*) FROM d.pixels JOIN d.f_pixels USING (stimulus, features)", "2")
	s.holds(firstPixel+"d.pixels WHERE stimulus = '1'", fmt.Sprintf("1,%d,%d,%d", levels[1152], levels[1153], levels[1154]))
	if got, want := s.storedImage("d.images", "0").At(5, 2), levels[(2*width+5)*channels:]; got != (color.RGBA{R: want[0], G: want[1], B: want[2], A: 255}) {
		t.Errorf("the stored pixel is %v, want %v", got, want[:3])
	}
	s.write("blank.txt", "a\n \nb\n\n")
	s.run("load", "blank", "images", "bytes.npy", "--ids", "blank.txt")
	s.holds("SELECT string_agg(stimulus, ' ' ORDER BY stimulus) FROM blank.pixels", "a b")
	s.fails("3 ids for 2 images", "load", "e", "images", "bytes.npy", "--ids", "three.txt")
	s.fails(".transpose(0, 2, 3, 1)", "load", "e", "images", "planes.npy")
	s.fails("run from NaN", "load", "e", "images", "nan.npy")
	s.fails("0 to 1 or 0 to 255", "load", "e", "images", "dim.npy")
}

func TestSubfoldersOfImagesGiveLabels(t *testing.T) {
	s, _ := servedShell(t)
	for _, name := range []string{"pets/cat/1.png", "pets/Great Dane/2.png", "pets/.cache/3.png", "more/cat/1.png", "more/eel/1.png", "flat/a.png", "flat/small/a.png"} {
		s.writeImage(name, image.NewGray(image.Rect(0, 0, 16, 16)), color.White)
	}
	s.prints("d.labels: 2 rows, 2 stimuli, 2 categories (Great Dane, cat)", "load", "d", "images", "pets")
	s.prints("the ids are such as cat/1", "load", "d", "images", "more", "--append")
	s.holds("SELECT stimulus, category FROM d.labels JOIN d.hog USING (stimulus) ORDER BY 1", "1,cat\n2,Great Dane\ncat/1,cat\neel/1,eel")
	s.prints("subfolders that were not loaded: flat/small", "load", "d", "images", "flat", "--as", "flat")
}
