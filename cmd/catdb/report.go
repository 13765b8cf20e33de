package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"catdb/internal/disk"
	"catdb/internal/report"
)

func (a *app) report() *cobra.Command {
	var request report.Request
	var path, folder string
	cmd := &cobra.Command{
		Use:   "report DATASET",
		Short: "Write a page of figures and tables on a dataset's fits",
		Long: `Says which of a dataset's stored fits is best, and draws the figures that suit the
study, on one HTML page that needs no network. A part that cannot be made says why.`,
		Example: "  catdb report demo_simulated\n  catdb report gratings -o nemo.html --fit nemo --fit summed --by delay --figures figures",
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The page replaces any file of its name, which must not be the database or the data.
			if ending := strings.ToLower(filepath.Ext(path)); ending != ".html" && ending != ".htm" {
				return fmt.Errorf("the report is a web page, so its name must end in .html, unlike %q", path)
			}
			request.Dataset = args[0]
			return a.writeReport(cmd.Context(), request, path, folder)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&path, "output", "o", "report.html", "the `FILE` to write, or to replace")
	flags.StringArrayVar(&request.Fits, "fit", nil, "cover only the fit of this `NAME`; may be repeated")
	flags.StringArrayVar(&request.By, "by", nil, "draw observed and predicted answers by this `COLUMN` of the responses; may be repeated")
	flags.StringVar(&folder, "figures", "", "also write each figure as SVG, beside a CSV of its numbers, in this `FOLDER`")
	return cmd
}

func (a *app) writeReport(ctx context.Context, request report.Request, path, folder string) error {
	if err := checkFolderOf(path); err != nil {
		return err
	}
	// The page is for others too, so it is made before opening a database makes new files private.
	page, err := disk.Create(path, 0o666)
	if err != nil {
		return err
	}
	defer page.Discard()
	if folder != "" {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return fmt.Errorf("--figures: %w", err)
		}
	}
	var built *report.Report
	err = a.connectedToExisting(ctx, func(conn *pgx.Conn) (err error) {
		built, err = report.Build(ctx, conn, request)
		return err
	})
	if err != nil {
		return err
	}
	for _, section := range built.Sections {
		for _, part := range section.Parts {
			if part.Reason != "" {
				a.console.report(part.Title+": "+part.Reason, "", "")
			}
		}
	}
	if err := built.Write(page); err != nil {
		return err
	}
	if err := page.Commit(); err != nil {
		return err
	}
	fmt.Println("wrote", path)
	if folder == "" {
		return nil
	}
	return writeFigures(built, folder, path)
}

// writeFigures gives the files the page's permissions, since new files are private by now.
func writeFigures(built *report.Report, folder, page string) error {
	like, err := os.Stat(page)
	if err != nil {
		return err
	}
	files, err := built.Figures()
	if err != nil {
		return err
	}
	for _, file := range files {
		path := filepath.Join(folder, file.Name)
		if err := os.WriteFile(path, file.Content, like.Mode()); err != nil {
			return err
		}
		if err := os.Chmod(path, like.Mode()); err != nil {
			return err
		}
	}
	fmt.Printf("wrote %d figures in %s, as SVG and CSV\n", len(files)/2, folder)
	return nil
}
