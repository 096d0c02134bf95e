// Package plots draws runs, and any other series, as PNG and SVG.
//
// A [Figure] is plain data: panels of series on one X axis. [BuildTasksFigure],
// [BuildPoolTimeoutsFigure] and [BuildOverviewFigure] make the figures of ecssim run from simulated
// runs. Figures can be written from many goroutines at once.
//
// Colours are Okabe and Ito's, which colour-blind readers can tell apart. Each
// series also has its own width and dashes, so overlapping lines stay visible.
// A long series is downsampled to the extremes of every one or two pixels, so no
// spike is lost. Text that the bundled font lacks, such as Japanese, is drawn
// with a font from the system; see [Figure.FindMissingGlyphs].
package plots
