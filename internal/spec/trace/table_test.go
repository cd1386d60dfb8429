package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// read reads each text as a file. The files are named 1, 2 and so on.
func read(t *testing.T, options Options, texts ...string) (*Trace, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	var paths []string
	for i, text := range texts {
		paths = append(paths, fmt.Sprint(i+1))
		require.NoError(t, os.WriteFile(paths[i], []byte(text), 0o644))
	}
	return Read(paths, options)
}

func describe(job Job) string {
	text := fmt.Sprintf("%s %s/%s %s %s %d{%s}", job.Name, job.Namespace, job.Queue, job.Submitted.Format(time.RFC3339Nano), job.Duration, job.Pods, job.Requests)
	if !job.Started.IsZero() {
		text += " waited " + job.Started.Sub(job.Submitted).String()
	}
	return strings.Join(strings.Fields(fmt.Sprint(text, " ", job.Priority, " ", job.NodeSelector, " ", job.Topology)), " ")
}

func described(t *testing.T, options Options, texts ...string) (jobs, notes []string) {
	t.Helper()
	got, err := read(t, options, texts...)
	require.NoError(t, err)
	return lists.Map(got.Jobs, describe), got.Notes
}

const clean = `name,namespace,queue,submitted,duration,pods,cpu,memory,gpu,priority
train,vision,main,2026-03-02T09:00:00Z,46520,2,8,64Gi,4,high
tune,speech,main,2026-03-14T17:45:00Z,1234.5,1,0.5,512Mi,0,-5
`

func TestATableAsPeopleSaveIt(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	lines := strings.SplitAfter(clean, "\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":                 clean,
		"BOM and CRLF":          "\ufeff" + replace("\n", "\r\n"),
		"CR":                    replace("\n", "\r"),
		"UTF-16 with tabs":      utf16,
		"semicolons and commas": replace(",", ";", ".", ","),
		"thousands points":      replace(",", ";", "46520", "46.520", "1234.5", "1.234,5", "0.5", "0,5"),
		"thousands commas":      replace("46520", `"46,520"`, "1234.5", `"1,234.5"`),
		"thousands spaces":      replace("46520", "46\u00a0520"),
		"spaces":                replace(",", " , "),
		"title and empty rows":  "Jobs in March, by queue\nqueue,main\n\n" + replace("\n", "\n,,,\n  \n"),
		"upper case header":     strings.ToUpper(lines[0]) + lines[1] + lines[2],
		"unsorted":              lines[0] + lines[2] + lines[1],
		"trailing separator":    replace("\n", ",\n"),
		"Markdown":              "```\n" + strings.ReplaceAll(lines[0]+"---,:--,--:\n"+lines[1]+lines[2], ",", " | ") + "```\n",
		"two dumps in one":      clean + "\ufeff" + clean,
		"units in the header":   replace("duration", "Duration (s)", "memory", "memory_gib", "64Gi", "64", "512Mi", "0.5", "gpu", "GPUs"),
		"units in camel case":   replace("duration", "durationMs", "46520", "46520000", "1234.5", "1234500", "memory", "memoryMiB", "64Gi", "65536", "512Mi", "512"),
		"units in the cells":    replace("64Gi", "64 GiB", "0.5", "500m", "-5", "−5", ",2,", ",2.0,", "46520", "4.652E4", "high", "High"),
	} {
		t.Run(name, func(t *testing.T) {
			jobs, notes := described(t, Options{}, text)
			assert.Equal(t, []string{
				"train vision/main 2026-03-02T09:00:00Z 12h55m20s 2{cpu: 8, gpu: 4, memory: 64Gi} high",
				"tune speech/main 2026-03-14T17:45:00Z 20m34.5s 1{cpu: 500m, memory: 512Mi} -5",
			}, jobs)
			assert.Empty(t, notes)
		})
	}
}

func oneJob(submitted, duration string) string {
	return "name;queue;submitted;duration\na;q;" + submitted + ";" + duration + "\n"
}

func TestSpellingsOfTimes(t *testing.T) {
	for _, text := range []string{
		"2026-03-14T17:45:00Z", "2026-03-14 17:45:00", "2026-03-14T17:45", "2026-03-14 17:45:00.000", "2026/3/14 17:45", "2026.03.14 17:45",
		"2026-03-14 23:15:00+05:30", "2026-03-14T14:15:00-0330", "2026-03-14 18:45:00 +0100 CET", "2026-03-14 17:45:00+00", "2026-03-14 17:45 UTC",
		"14.03.2026 17:45", "14/03/2026 17:45:00", "14-03-2026 17:45", "3/14/2026 5:45 PM", "3/14/26, 5:45:00\u202fpm", "14 Mar 2026 17:45", "14-MAR-26 17:45",
		"March 14, 2026 at 5:45pm", "Sat, 14 Mar 2026 17:45:00 GMT", "Sat Mar 14 17:45:00 2026", "Sat Mar 14 17:45:00 UTC 2026", "Sat Mar 14 2026 18:45:00 GMT+0100 (CET)",
		"20260314T174500Z", "20260314174500", "1773510300", "1773510300.0", "1773510300000", "1773510300000000000",
	} {
		t.Run(text, func(t *testing.T) {
			jobs, _ := described(t, Options{}, oneJob(text, "1"))
			assert.Equal(t, []string{"a /q 2026-03-14T17:45:00Z 1s 1{}"}, jobs)
		})
	}
}

func TestTimesThatNeedTheirContext(t *testing.T) {
	east := time.FixedZone("east", 3600)
	for name, test := range map[string]struct {
		options    Options
		text, want string
	}{
		"another row shows the day": {text: oneJob("01/02/2026", "1") + "b;q;13/02/2026;1", want: "2026-02-01T00:00:00Z"},
		"another shows the month":   {text: oneJob("01/02/2026", "1") + "b;q;02/13/2026;1", want: "2026-01-02T00:00:00Z"},
		"the option":                {options: Options{Dates: MonthFirst}, text: oneJob("01/02/2026", "1"), want: "2026-01-02T00:00:00Z"},
		"points mean the day":       {text: oneJob("01.02.2026", "1"), want: "2026-02-01T00:00:00Z"},
		"a zone":                    {options: Options{Zone: east}, text: oneJob("2026-01-01 01:00", "1") + "b;q;2026-01-02T00:00:00Z;1", want: "2026-01-01T00:00:00Z"},
		"seconds from the start":    {text: oneJob("90", "1") + "b;q;45000;1", want: "1970-01-01T00:01:30Z"},
		"a unit":                    {text: oneJob("1h30m", "1"), want: "1970-01-01T01:30:00Z"},
		"a time of day":             {text: oneJob("09:30", "1"), want: "1970-01-01T09:30:00Z"},
		"a unit in the header":      {text: "name,queue,submitted (s),duration\na,q,45000,1", want: "1970-01-01T12:30:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			jobs, _ := described(t, test.options, test.text)
			assert.Equal(t, "a /q "+test.want+" 1s 1{}", jobs[0])
		})
	}
}

func TestSpellingsOfDurations(t *testing.T) {
	for _, text := range []string{
		"95400", "95400.0", "95400s", "1590 min", "26.5h", "26,5 Hours", "26h30m", "1d 2h 30m", "1 day, 2 hours, 30 minutes", "26:30:00",
		"1-02:30:00", "1.02:30:00", "1 day, 2:30:00", "1 days 02:30:00.000000", "P1DT2H30M", "PT95400S", "95400000ms",
	} {
		t.Run(text, func(t *testing.T) {
			jobs, _ := described(t, Options{}, oneJob("0", text))
			assert.Equal(t, []string{"a /q 1970-01-01T00:00:00Z 26h30m0s 1{}"}, jobs)
		})
	}
}

func TestColumns(t *testing.T) {
	for name, test := range map[string]struct {
		flags      []string
		text, want string
		note       string
	}{
		"other headers": {
			flags: []string{"name=job_id", "Namespace=Tenant", "submitted=submit time", "duration=run (min)", "gpu=gpu_num", "cpu="},
			text:  "job_id,tenant,SUBMIT_TIME,run (min),gpu_num,cpu,gpu\n7,lab,0,2,8,4,1", want: "7 lab/ 1970-01-01T00:00:00Z 2m0s 1{gpu: 8}",
		},
		"other resources": {
			text: "name,queue,submitted,duration,AMD.com/gpu,Ephemeral-Storage,HUGEPAGES-2MI\na,q,0,1,2,1Gi,2Mi",
			want: "a /q 1970-01-01T00:00:00Z 1s 1{amd.com/gpu: 2, ephemeral-storage: 1Gi, hugepages-2Mi: 2097152}",
		},
		"start and finish": {text: "name,queue,submitted,started,finished\na,q,0,10,70", want: "a /q 1970-01-01T00:00:00Z 1m0s 1{} waited 10s"},
		"placement":        {text: "name,queue,submitted,duration,nodeSelector,topology\na,q,0,1,\"b=2, a=1\",rack", want: "a /q 1970-01-01T00:00:00Z 1s 1{} a=1,b=2 rack"},
		"headers like those of sacct": {
			flags: []string{"name=JobID", "submitted=Submit", "duration=Elapsed"}, text: "JobID,Queue,Submit,Elapsed,GPU,cpu\n1.a,q,0,1,2,<none>", want: "1.a /q 1970-01-01T00:00:00Z 1s 1{gpu: 2}",
		},
		"a job that has not started": {
			text: "name,queue,submitted,started,finished\na,q,0,0,1\nb,q,0,,", want: "a /q 1970-01-01T00:00:00Z 1s 1{} waited 0s",
			note: "These jobs had not started, so they have no duration and were left out: 1:3.",
		},
		"unknown": {
			text: "name,queue,submitted,duration,user,cost/hour\na,q,0,1,x,2", want: "a /q 1970-01-01T00:00:00Z 1s 1{}",
			note: `The replay does not use the columns "user", "cost/hour": 1:1.`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			columns, err := ParseColumns(test.flags)
			require.NoError(t, err)
			jobs, notes := described(t, Options{Columns: columns}, test.text)
			assert.Equal(t, []string{test.want}, jobs)
			assert.Equal(t, test.note, strings.Join(notes, "\n"))
		})
	}
	for flag, want := range map[string]string{"gpu": "want FIELD=HEADER", "gpu_num=gpu": "as in gpu=gpu_num", "duraton=x": `did you mean "duration"?`} {
		_, err := ParseColumns([]string{flag})
		assert.ErrorContains(t, err, want)
	}
	_, err := read(t, Options{Columns: Columns{"priority": "qos"}}, oneJob("0", "1"))
	assert.EqualError(t, err, "--column priority=qos: no table has that column")
}

func TestABadTableIsRefusedWithItsLine(t *testing.T) {
	with := func(old, changed string) string { return "title\n" + strings.Replace(clean, old, changed, 1) }
	for text, want := range map[string]string{
		"":                               "1: the file is empty",
		"PK\x03\x04...":                  "1: this is a workbook",
		"a,b,c\n1,2,3":                   "1: found no header",
		"name,queue,submitted,duration":  "there is no job to play in 1",
		with("duration", "runtime"):      "1:2: there is no column for duration",
		with("gpu", "num_gpus"):          `1:2: the column "num_gpus" looks like gpu`,
		with("gpu", "gpus_per_worker"):   `the column "gpus_per_worker" looks like gpu`,
		with("memory", "mem_request_gb"): `the column "mem_request_gb" looks like memory`,
		"name,queue,submitted,started,finished\na,q,0,1,":     "1:2: finished is \"\": the job has started",
		with("pods", "nodes"):                                 `1:2: the column "nodes" looks like pods`,
		with("memory", "CPU"):                                 "1:2: two columns hold the field cpu",
		with("46520", ""):                                     "1:3: duration is empty",
		with("46520", "NaN"):                                  `1:3: duration is "NaN"`,
		with("46520", "-1"):                                   "1:3: duration is \"-1\": want a duration from zero",
		with("46520", "1e30"):                                 "the limit of 5 years",
		with("46520", "1:30"):                                 "hours and minutes, or minutes and seconds",
		with("64Gi", "64"):                                    "1:3: memory is \"64\": that is in bytes",
		with("64Gi", "64m"):                                   `"m" is not a unit of memory`,
		with(",4,", ",0.5,"):                                  "1:3: gpu is \"0.5\": a pod can only ask for whole devices",
		with(",2,", ",0,"):                                    "1:3: the job has 0 pods",
		with(",2,", ",2.5,"):                                  "want a whole number",
		with("-5", "(5)"):                                     "1:4: priority is \"(5)\"",
		with("-5", "3000000000"):                              "32 bits",
		with("tune", "t\xe9"):                                 "1:4: name is \"t\\xe9\": this is not UTF-8",
		with("tune", "a,b"):                                   "1:4: the row has 11 cells, and the header on line 2 has 10",
		with(",0,-5", ""):                                     "1:4: the row has 8 cells",
		with("train", `"open`):                                "1:3: extraneous or missing \"",
		clean + "Total,,,,47754,,,,,":                         "1:4: submitted is empty",
		with("2026-03-14T17:45:00Z", "2026-03-14 17:45"):      "1:4: this time has no time zone, but the one at 1:3 has",
		with("2026-03-14T17:45:00Z", "2026-03-14 17:45 CST"):  "the same abbreviation",
		with("2026-03-14T17:45:00Z", "2026-02-30T17:45:00Z"):  "1:4: submitted is",
		with("2026-03-14T17:45:00Z", "60"):                    "submitted in 2026 and the one at 1:4 in 1970",
		oneJob("01/02/2026", "1"):                             "give --dates=day-first or --dates=month-first",
		oneJob("13/02/2026", "1") + "b;q;02/13/2026;1":        "dates with the day first, and dates with the month first",
		oneJob("26-03-14", "1"):                               "write it with four digits",
		oneJob("46095.73958", "1"):                            "may be a date written as a number",
		oneJob("0", "1.234"):                                  "may be a decimal one or separate thousands",
		"name,queue,submitted,started,duration\na,q,10,5,1":   "1:2: started is \"5\": that is before the job was submitted",
		"name,queue,submitted,started,finished\na,q,10,20,15": "1:2: the job ends before it starts",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := read(t, Options{}, text)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestLimits(t *testing.T) {
	_, err := read(t, Options{}, "name,queue,submitted,duration\n"+strings.Repeat("a,q,0,1\n", MaxJobs+1))
	assert.EqualError(t, err, "1:2000002: there are more rows than the limit of 2000000")

	huge := filepath.Join(t.TempDir(), "huge")
	require.NoError(t, os.WriteFile(huge, nil, 0o644))
	require.NoError(t, os.Truncate(huge, MaxBytes+1))
	_, err = Read([]string{huge}, Options{})
	assert.ErrorContains(t, err, "larger than the limit of 1 GiB")
}

func TestTablesMerge(t *testing.T) {
	const header = "name,queue,submitted,duration\n"
	jobs, _ := described(t, Options{}, header+"b,q,5,1\na,q,5,1\na,q,5,1\n", header+"a,q,5,1\nc,q,1,1\n")
	assert.Equal(t, []string{"c", "b", "a", "a"}, lists.Map(jobs, func(job string) string { return job[:1] }), "equal rows of one table are two jobs, and ties keep their order")

	_, err := read(t, Options{}, header+"a,q,5,1\n", header+"\na,q,5,2\n")
	assert.ErrorContains(t, err, `2:3: the job "a" is also at 1:2, with another`)
}

func TestAWrittenJobIsReadAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.csv")
	testkit.Check(t, func(t *rapid.T) {
		job := Job{
			Name: "a", Namespace: "n", Queue: "q", Submitted: time.Unix(rapid.Int64Range(0, 4e9).Draw(t, "submitted"), 0).UTC(),
			Duration: time.Duration(rapid.Int64Range(0, 1e10).Draw(t, "duration")) * time.Millisecond,
			Shape:    &Shape{Pods: rapid.Int64Range(1, MaxPods).Draw(t, "pods"), Requests: capacity.Amounts{}, Priority: fmt.Sprint(rapid.Int32().Draw(t, "priority"))},
		}
		for _, name := range []corev1.ResourceName{"cpu", "memory", GPU, "ephemeral-storage", "hugepages-2Mi", "example.com/Chip"} {
			job.Requests[name] = rapid.Int64Range(1, 1<<42).Draw(t, string(name))
		}
		var header, row []string
		for column, cell := range job.Cells("uid") {
			header, row = append(header, column), append(row, cell)
		}
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(header, ",")+"\n"+strings.Join(row, ",")), 0o644))
		got, err := Read([]string{path}, Options{})
		require.NoError(t, err)
		assert.Equal(t, describe(job), describe(got.Jobs[0]))
	})
}

func TestSpreadKeepsEveryDevice(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		total := capacity.Amounts{GPU: rapid.Int64Range(0, 512).Draw(t, "gpus"), "a.b/c": rapid.Int64Range(0, 16).Draw(t, "others"), "cpu": rapid.Int64Range(0, 1e6).Draw(t, "cpu")}
		pods, each := spread(total, rapid.Int64Range(1, 64).Draw(t, "pods"))
		assert.Equal(t, []int64{total[GPU], total["a.b/c"]}, []int64{pods * each[GPU], pods * each["a.b/c"]})
		assert.InDelta(t, total["cpu"]-pods/2, pods*each["cpu"], float64(pods)/2)
	})
}
