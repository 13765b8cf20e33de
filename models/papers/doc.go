// Package papers has what is particular to catdb's two source papers: the
// experiments of Kahana and Sekuler (2002), and the dimensionality simulation
// of Battleday, Peterson and Griffiths (2020).
package papers
