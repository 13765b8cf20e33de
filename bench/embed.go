package main

import (
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

func init() { suites["embed"] = embedSuite }

// embedSuite times the whole command on a new database, beside the whole of a script at its best batch size.
// $ONNXRUNTIME names the folder of the runtime's library.
func embedSuite(b *bench) {
	cifar := func() string { return b.data("cifar10h", "images.npz") }
	for _, c := range []struct {
		work, network string
		images        func() string
	}{
		{"embed 10,000 images, ResNet-20", "resnet20.onnx", cifar},
		{"embed 10,000 images, ResNet-56", "resnet56.onnx", cifar},
		{"embed 500 JPEG files of 500×375, ResNet-56", "resnet56.onnx", b.simulatedPhotographs},
	} {
		if !b.wants(c.work) {
			continue
		}
		network, images := b.data("networks", c.network), c.images()
		ours, peer := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
		for _, batch := range []string{"8", "32", "128"} {
			folder := b.scratch()
			ours = min(ours, timeOf(func() {
				b.command("env", "LD_LIBRARY_PATH="+os.Getenv("ONNXRUNTIME"), b.binary, "embed", "d", images, "--network", network, "--db", filepath.Join(folder, "new.duckdb"))
			}))
			peer = min(peer, timeOf(func() {
				b.command(b.python, "-B", ownScript("embed.py"), network, images, filepath.Join(folder, "out.npy"), batch)
			}))
		}
		b.atMost(c.work, ours, peer, 1.15, "")
	}
}

// simulatedPhotographs are waves with grain, which take about as many bytes as ImageNet's pictures.
func (b *bench) simulatedPhotographs() (folder string) {
	folder = b.scratch()
	random := rand.New(rand.NewPCG(1, 1))
	picture := image.NewRGBA(image.Rect(0, 0, 500, 375))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(110 + 90*math.Sin(float64(i%picture.Stride*(1+i%4))/200) + 40*random.Float64())
	}
	for i := range 500 {
		file := must(os.Create(filepath.Join(folder, strconv.Itoa(i)+".jpg")))
		check(jpeg.Encode(file, picture, &jpeg.Options{Quality: 92}))
		check(file.Close())
	}
	return folder
}
