package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"catdb/internal/phrase"
	"catdb/loaders"
)

const loadHelp = `Loads files into a table of a dataset, and says what it understood.
A load that fails changes nothing.

  KIND       columns
  features   stimulus, then a column a dimension or one array column "features"
  exemplars  stimulus, category, optional strength: what people studied
  labels     stimulus, category: the true categories of the judged stimuli
  judgments  stimulus, response, optional n; or stimulus and a column a category
  trials     study (or item1, item2, …), probe, response, optional n and target
  pairs      a, b, value; any three columns in that order; or a square matrix
  images     a folder of PNG or JPEG files, or an array: gives images, pixels and hog,
             and labels if there is a subfolder for each category
  table      anything else

Other columns are kept. Files may be CSV, TSV, .xlsx, JSON, JSON Lines, Parquet,
.npy, .npz, .mat, .rds or .RData, and gzipped. Several files become one table, with
a column "file". In a FOLDER, each file that is named for its kind becomes a table.`

const loadExamples = `  catdb load study1 data/study1/
  catdb load cifar10h features resnet56.npy --as resnet56
  catdb load study2 judgments 'raw/*.csv' --map stimulus=image,response=key --where "phase = 'test'"
  catdb load study2 table 'raw/*.csv' --as raw --map 'participant=file:sub-{}_*'
  catdb load study3 judgments counts.npy --columns cat,dog,bird
  catdb load study3 images stimuli/ --size 64`

func (a *app) load() *cobra.Command {
	var request loaders.Request
	var replace, add bool
	cmd := &cobra.Command{
		Use:     "load DATASET {KIND FILE… | FOLDER}",
		Short:   "Load files into a dataset",
		Long:    loadHelp,
		Example: loadExamples,
		Args:    withUsage(cobra.MinimumNArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			requests, err := loadRequests(cmd, request, args[1:])
			if err != nil {
				return err
			}
			batch := loaders.Read(cmd.Context(), requests...)
			var summaries []loaders.Summary
			err = a.connectedOrUntouched(cmd.Context(), func(conn *pgx.Conn) (err error) {
				summaries, err = batch.Store(cmd.Context(), conn, args[0], loadMode(replace, add))
				return err
			})
			if err := errors.Join(err, batch.Close()); err != nil {
				return err
			}
			printSummaries(summaries)
			return nil
		},
		ValidArgsFunction: completeKind,
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&replace, "replace", false, "replace the table if it exists")
	cmd.Flags().BoolVar(&add, "append", false, "add to the table if it exists")
	cmd.MarkFlagsMutuallyExclusive("replace", "append")
	addRequestFlags(cmd.Flags(), &request)
	return cmd
}

func printSummaries(summaries []loaders.Summary) {
	for _, summary := range summaries {
		fmt.Println(printableLines(summary.String()))
	}
}

func addRequestFlags(flags *pflag.FlagSet, r *loaders.Request) {
	flags.StringVar(&r.As, "as", "", "name the `TABLE`; by default the kind does")
	flags.StringSliceVar(&r.Map, "map", nil, "say which column is which, as `NAME=COLUMN,…`; COLUMN+COLUMN builds an id, and COLUMN:sub-{}_* takes a part")
	flags.StringVar(&r.Where, "where", "", "load only the rows that meet this `SQL` condition")
	flags.StringVar(&r.IDs, "ids", "", "the `FILE` that names a matrix's rows, which are otherwise 0, 1, …")
	flags.StringSliceVar(&r.Columns, "columns", nil, "name the columns `A,B,…` of a matrix, or of a file with no header")
	flags.StringSliceVar(&r.Wide, "wide", nil, "the columns of counts, as `HEADERS` or a pattern such as 'Cat-{response}-{condition}'")
	flags.StringSliceVar(&r.Drop, "drop", nil, "leave out these `COLUMNS`")
	flags.StringSliceVar(&r.Text, "text", nil, "store these `COLUMNS` as text")
	flags.StringSliceVar(&r.Missing, "missing", nil, "`CELLS` that mean no value in every column, ids included")
	flags.StringSliceVar(&r.Yes, "yes", nil, "the `RESPONSES` in trials that mean yes")
	flags.StringSliceVar(&r.No, "no", nil, "the `RESPONSES` in trials that mean no")
	flags.StringVar(&r.Decimal, "decimal", "", "the decimal `MARK`, . or , (the other may then group thousands)")
	flags.StringVar(&r.Delimiter, "delimiter", "", "the `CHARACTER` between cells, or the word tab or spaces")
	flags.IntVar(&r.HeaderRow, "header-row", 0, "the `ROW` that holds the header, from 1")
	flags.IntVar(&r.DataRow, "data-row", 0, "the first `ROW` of data, from 1")
	flags.BoolVar(&r.ShortLines, "short-lines", false, "let lines end early; their last cells are missing")
	flags.BoolVar(&r.StrayQuotes, "stray-quotes", false, "take a quote that its line does not close for text")
	flags.StringVar(&r.Encoding, "encoding", "", "the `NAME` of the text's encoding, such as windows-1252, if it is not UTF-8")
	flags.StringVar(&r.Sheet, "sheet", "", "the `NAME` of the workbook's sheet")
	flags.StringVar(&r.Size, "size", "", "resize images to `SIDE` or WIDTHxHEIGHT pixels")
	flags.StringVar(&r.Array, "array", "", "the `NAME` of the array or variable in an .npz, .mat or R file")
}

func loadMode(replace, add bool) loaders.Mode {
	switch {
	case replace:
		return loaders.Replace
	case add:
		return loaders.Append
	}
	return loaders.Create
}

// loadRequests reads the arguments after the dataset.
func loadRequests(cmd *cobra.Command, request loaders.Request, args []string) ([]loaders.Request, error) {
	if len(args) > 1 {
		if !slices.Contains(loaders.Kinds(), args[0]) {
			return nil, usageError(cmd, phrase.Unknown("kind", args[0], loaders.Kinds()))
		}
		request.Kind, request.Files = args[0], args[1:]
		return []loaders.Request{request}, nil
	}
	if isAbsent(args[0]) && !slices.Contains(loaders.Kinds(), args[0]) {
		return nil, usageError(cmd, fmt.Errorf("there is no folder %s", args[0]))
	}
	if info, err := os.Stat(args[0]); err != nil || !info.IsDir() {
		return nil, usageError(cmd, fmt.Errorf("%s is not a folder; to load a file, give its kind first: %s", args[0], strings.Join(loaders.Kinds(), ", ")))
	}
	if request.As != "" {
		return nil, usageError(cmd, fmt.Errorf("--as names one table, and %s is a folder of them", args[0]))
	}
	requests, others, err := loaders.Folder(args[0], request)
	if len(others) > 0 {
		fmt.Println("not named for a kind, so not loaded:", printable(phrase.First(others, 20)))
	}
	return requests, err
}

func completeKind(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return slices.DeleteFunc(loaders.Kinds(), func(kind string) bool { return !strings.HasPrefix(kind, typed) }), cobra.ShellCompDirectiveDefault
}
