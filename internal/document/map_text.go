package document

// MapText returns a copy of the page with transform applied to all of its text.
func (p Page) MapText(transform func(string) string) Page {
	return Page{transform(p.Title), mapBlocks(p.Blocks, transform)}
}

func mapBlocks(blocks []Block, transform func(string) string) []Block {
	return mapSlice(blocks, func(block Block) Block { return block.mapText(transform) })
}

func (h Heading) mapText(transform func(string) string) Block { return Heading(transform(string(h))) }
func (t Text) mapText(transform func(string) string) Block    { return Text(transform(string(t))) }
func (c Code) mapText(transform func(string) string) Block    { return Code(transform(string(c))) }
func (l List) mapText(transform func(string) string) Block    { return List(mapSlice(l, transform)) }
func (c Chart) mapText(transform func(string) string) Block   { return Chart{c.MapText(transform)} }

func (s Summary) mapText(transform func(string) string) Block {
	return Summary{s.Status, transform(s.Headline), mapSlice(s.Lines, transform)}
}

func (t Table) mapText(transform func(string) string) Block {
	mapRow := func(row []string) []string { return mapSlice(row, transform) }
	return Table{mapRow(t.Header), mapSlice(t.Rows, mapRow), t.LabelColumns}
}

func (d Details) mapText(transform func(string) string) Block {
	return Details{transform(d.Summary), mapBlocks(d.Blocks, transform)}
}

func (s Scorecard) mapText(transform func(string) string) Block {
	mapScore := func(score Score) Score { return Score{transform(score.Value), transform(score.Note), score.Status} }
	return Scorecard{mapSlice(s.Header, transform), mapSlice(s.Rows, func(row ScoreRow) ScoreRow {
		return ScoreRow{transform(row.Name), transform(row.Changes), mapScore(row.Verdict), mapSlice(row.Figures, mapScore)}
	})}
}

func (c Callouts) mapText(transform func(string) string) Block {
	c.Items = mapSlice(c.Items, func(item Callout) Callout {
		item.Title, item.Scope, item.Message = transform(item.Title), transform(item.Scope), transform(item.Message)
		item.Flags, item.Related = mapSlice(item.Flags, transform), mapSlice(item.Related, transform)
		item.Settings = mapSlice(item.Settings, transform)
		return item
	})
	return c
}
