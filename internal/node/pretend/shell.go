package pretend

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxStates limits the number of paths. The analysis gives up on a script that has more.
const maxStates = 64

// shell returns the paths through a shell with these arguments, such as -ec SCRIPT.
func (a *analysis) shell(s state, args []string) []state {
	inner, hasScript := s.returning(0), false
	inner.errexit = false
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option := args[0]
		args = args[1:]
		if strings.HasPrefix(option, "--") {
			continue
		}
		hasScript = hasScript || strings.Contains(option, "c")
		inner.errexit = inner.errexit || strings.Contains(option, "e")
		if strings.HasSuffix(option, "o") && len(args) > 0 {
			inner.errexit = inner.errexit || args[0] == "errexit"
			args = args[1:]
		}
	}
	if !hasScript || len(args) == 0 || args[0] == unknownWord {
		return a.unknown(s)
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(args[0]), "")
	if err != nil {
		return a.unknown(s)
	}
	return leaveSubshell(s, a.statements([]state{inner}, script.Stmts, false))
}

// leaveSubshell restores the outer shell's state on each path, because an exit or an option in a subshell does not affect the outer shell.
func leaveSubshell(outer state, ends []state) []state {
	for i := range ends {
		ends[i].exited, ends[i].errexit = ends[i].elapsed == forever, outer.errexit
	}
	return ends
}

// continueAll applies step to each path that has not exited.
func (a *analysis) continueAll(states []state, step func(state) []state) (next []state) {
	for _, s := range states {
		results := []state{s}
		if !s.exited {
			results = step(s)
		}
		for _, result := range results {
			if !slices.Contains(next, result) {
				next = append(next, result)
			}
		}
	}
	if len(next) > maxStates {
		return a.giveUp(next[0])
	}
	return next
}

// giveUp stops the analysis at a construct that could do anything. The script is then assumed to be able to succeed, whatever follows.
func (a *analysis) giveUp(s state) []state {
	s.exited = true
	return a.unknown(s)
}

// statements analyzes a list of statements. tested is set if the result is used as a condition, where a failure does not end a shell with -e.
func (a *analysis) statements(states []state, list []*syntax.Stmt, tested bool) []state {
	for _, statement := range list {
		states = a.continueAll(states, func(s state) []state { return a.statement(s, statement, tested) })
	}
	return states
}

func (a *analysis) statement(s state, statement *syntax.Stmt, tested bool) []state {
	ends := a.construct(s, statement.Cmd, tested || statement.Negated)
	if statement.Background {
		return []state{s.returning(0)}
	}
	if !statement.Negated {
		return ends
	}
	return a.continueAll(ends, func(s state) []state {
		if s.code == 0 {
			return []state{s.returning(1)}
		}
		return []state{s.returning(0)}
	})
}

func (a *analysis) construct(s state, command syntax.Command, tested bool) []state {
	var ends []state
	switch c := command.(type) {
	case nil, *syntax.DeclClause:
		return []state{s.returning(0)}
	case *syntax.Block:
		return a.statements([]state{s}, c.Stmts, tested)
	case *syntax.IfClause:
		return a.ifClause(s, c, tested)
	case *syntax.WhileClause:
		return a.whileClause(s, c, tested)
	case *syntax.ForClause:
		return a.forClause(s, c, tested)
	case *syntax.BinaryCmd:
		if c.Op == syntax.AndStmt || c.Op == syntax.OrStmt {
			return a.andOr(s, c, tested)
		}
		// A pipeline takes as long as its slowest part, and its result depends on the option pipefail.
		ends = a.unknown(s)
	case *syntax.CallExpr:
		ends = a.call(s, literals(c.Args))
	case *syntax.Subshell:
		ends = leaveSubshell(s, a.statements([]state{s}, c.Stmts, tested))
	case *syntax.TestClause, *syntax.ArithmCmd:
		ends = []state{s.returning(0), s.returning(1)}
	default:
		return a.giveUp(s)
	}
	for i, end := range ends {
		ends[i].exited = end.exited || end.errexit && end.code != 0 && !tested
	}
	return ends
}

func (a *analysis) andOr(s state, c *syntax.BinaryCmd, tested bool) []state {
	return a.continueAll(a.statement(s, c.X, true), func(s state) []state {
		if (s.code == 0) == (c.Op == syntax.AndStmt) {
			return a.statement(s, c.Y, tested)
		}
		return []state{s}
	})
}

func (a *analysis) ifClause(s state, c *syntax.IfClause, tested bool) []state {
	if len(c.Cond) == 0 {
		// This is an else.
		return a.statements([]state{s}, c.Then, tested)
	}
	return a.continueAll(a.statements([]state{s}, c.Cond, true), func(s state) []state {
		switch {
		case s.code == 0:
			return a.statements([]state{s}, c.Then, tested)
		case c.Else != nil:
			return a.ifClause(s, c.Else, tested)
		}
		return []state{s.returning(0)}
	})
}

// whileClause follows one iteration. A path that is still in the loop after that counts as never ending.
func (a *analysis) whileClause(s state, c *syntax.WhileClause, tested bool) []state {
	return a.continueAll(a.statements([]state{s}, c.Cond, true), func(s state) []state {
		if (s.code == 0) == c.Until {
			return []state{s.returning(0)}
		}
		return a.continueAll(a.statements([]state{s}, c.Do, tested), func(s state) []state { return []state{s.sleeping(forever)} })
	})
}

func (a *analysis) forClause(s state, c *syntax.ForClause, tested bool) []state {
	loop, _ := c.Loop.(*syntax.WordIter)
	isExpanded := func(word string) bool { return strings.ContainsAny(word, unknownWord+"{*?[") }
	if loop == nil || len(loop.Items) == 0 || slices.ContainsFunc(literals(loop.Items), isExpanded) {
		return a.giveUp(s)
	}
	states := []state{s}
	for range loop.Items {
		states = a.statements(states, c.Do, tested)
	}
	return states
}

// call handles the shell's builtins, and passes other commands to command.
func (a *analysis) call(s state, words []string) []state {
	if len(words) == 0 {
		// The statement only assigns variables.
		return []state{s.returning(0)}
	}
	switch args := words[1:]; words[0] {
	case "exit":
		s.exited = true
		if len(args) == 0 {
			return []state{s}
		}
		if code, err := strconv.Atoi(args[0]); err == nil {
			return []state{s.returning(int32(code & 0xff))}
		}
		return []state{s.returning(0), s.returning(1)}
	case "exec":
		if len(args) == 0 {
			return []state{s.returning(0)}
		}
		return a.continueAll(a.command(s, args), func(s state) []state {
			s.exited = true
			return []state{s}
		})
	case "set":
		for i, option := range args {
			isShort := len(option) > 1 && strings.ContainsAny(option[:1], "-+") && strings.Contains(option, "e")
			if isShort || strings.HasSuffix(option, "o") && slices.Index(args, "errexit") == i+1 {
				s.errexit = option[0] == '-'
			}
		}
		return []state{s.returning(0)}
	case "trap":
		if slices.ContainsFunc(args, func(signal string) bool { return signal == "EXIT" || signal == "0" || signal == "ERR" }) {
			return a.giveUp(s)
		}
		return []state{s.returning(0)}
	case "break", "continue", "return", "eval", "source", ".", "alias":
		return a.giveUp(s)
	}
	return a.command(s, words)
}

// literals removes the quotes from words. A word with a variable, a substitution or an escape becomes unknownWord.
func literals(words []*syntax.Word) (texts []string) {
	for _, word := range words {
		text := literal(word.Parts)
		if strings.Contains(text, unknownWord) {
			text = unknownWord
		}
		texts = append(texts, text)
	}
	return texts
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(p.Value, `\`, unknownWord))
		case *syntax.SglQuoted:
			text.WriteString(p.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(p.Parts))
		default:
			text.WriteString(unknownWord)
		}
	}
	return text.String()
}
