package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"catdb/loaders"
)

const embedHelp = `Runs pictures through an ONNX network. Its last hidden layer becomes a table of
features, named for the network, and its outputs become the table NAME_logits.

IMAGES is a folder of PNG or JPEG files, such files, or an .npy or .npz array.
Pictures of another size than the network's are resized and cropped at the centre.
A command that fails changes nothing.`

const embedExamples = `  catdb embed study stimuli/ --network resnet50.onnx
  catdb embed --network resnet50.onnx --list-layers
  catdb embed study stimuli/ --network resnet50.onnx --layer /layer3/layer3.5/relu_2/Relu_output_0 --pool 2 --as layer3`

func (a *app) embed() *cobra.Command {
	var request loaders.Embedding
	var replace, list bool
	cmd := &cobra.Command{
		Use:     "embed DATASET IMAGES… --network FILE",
		Short:   "Store a network's features of pictures",
		Long:    embedHelp,
		Example: embedExamples,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case request.Network == "":
				return usageError(cmd, errors.New("--network must name an ONNX file"))
			case list:
				return listLayers(request)
			case len(args) < 2:
				return usageError(cmd, errors.New("embed needs a dataset and its images"))
			}
			request.Files, request.Progress = args[1:], a.embedProgress()
			return a.storeEmbedding(cmd.Context(), request, args[0], loadMode(replace, false))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addEmbeddingFlags(flags, &request)
	flags.BoolVar(&list, "list-layers", false, "show the layers' names and shapes, and store nothing")
	flags.BoolVar(&replace, "replace", false, "replace the tables if they exist")
	return cmd
}

func (a *app) storeEmbedding(ctx context.Context, request loaders.Embedding, dataset string, mode loaders.Mode) error {
	embedder, err := request.Start()
	if err != nil {
		return err
	}
	a.memoryLimit = embedder.MemoryLimit()
	var summaries []loaders.Summary
	err = a.connectedOrUntouched(ctx, func(conn *pgx.Conn) (err error) {
		summaries, err = embedder.Store(ctx, conn, dataset, mode)
		return err
	})
	if err == nil {
		printSummaries(summaries)
	}
	return errors.Join(err, embedder.Close())
}

func addEmbeddingFlags(flags *pflag.FlagSet, e *loaders.Embedding) {
	flags.StringVar(&e.Network, "network", "", "the ONNX `FILE`")
	flags.StringArrayVar(&e.Layers, "layer", nil, "store the layer of this `NAME` instead; may be repeated")
	flags.IntVar(&e.Pool, "pool", 0, "average each map down to `N` × N cells")
	flags.StringSliceVar(&e.As, "as", nil, "name the `TABLE`, or each layer's")
	flags.StringSliceVar(&e.Columns, "columns", nil, "name the network's outputs `A,B,…`")
	flags.Float64SliceVar(&e.Mean, "mean", nil, "subtract `R,G,B` from intensities of 0 to 1; by default ImageNet's")
	flags.Float64SliceVar(&e.Std, "std", nil, "then divide by `R,G,B`; by default ImageNet's")
	flags.IntVar(&e.Resize, "resize", 0, "resize the shorter side to so many `PIXELS` before the crop")
	flags.BoolVar(&e.Bicubic, "bicubic", false, "resize with a bicubic filter, and not a bilinear one")
	flags.StringVar(&e.Size, "size", "", "the input's `SIDE` or WIDTHxHEIGHT, for a network that takes any")
	flags.StringVar(&e.IDs, "ids", "", "the `FILE` that names an array's images, which are otherwise 0, 1, …")
	flags.StringVar(&e.Array, "array", "", "the `NAME` of the array in an .npz file")
}

// embedProgress moves a bar on a terminal, and elsewhere writes a line now and then.
func (a *app) embedProgress() func(done, all int) {
	pause := 30 * time.Second
	if a.console.isTerminal {
		pause = time.Second / 5
	}
	started, shown := time.Now(), time.Now()
	return func(done, all int) {
		if time.Since(shown) >= pause {
			shown = time.Now()
			message := fmt.Sprintf("embed: %d of %d pictures (%s)", done, all, time.Since(started).Round(time.Second))
			a.console.notice(&pgconn.Notice{Severity: "NOTICE", Message: message})
		}
	}
}

func listLayers(request loaders.Embedding) error {
	layers, hidden, logits, err := request.ListLayers()
	if err != nil {
		return err
	}
	roles := map[string]string{logits: "\tlogits"}
	roles[hidden] = "\tdefault"
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "layer\tshape\tdimensions")
	for _, layer := range layers {
		fmt.Fprintf(table, "%s\t%s\t%d%s\n", printable(layer.Name), layer.Shape, layer.Shape.Len(), roles[layer.Name])
	}
	return table.Flush()
}
