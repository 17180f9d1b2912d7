package classad

import (
	"cmp"
	"math"
	"strings"
)

// functions is filled in init because eval() parses, and the parser reads this table.
var functions map[string]function

func init() {
	functions = map[string]function{
		"isundefined": isKind(Undefined),
		"iserror":     isKind(Error),
		"isboolean":   isKind(Boolean),
		"isinteger":   isKind(Integer),
		"isreal":      isKind(Real),
		"isstring":    isKind(String),
		"isabstime":   isKind(AbsTime),
		"isreltime":   isKind(RelTime),
		"islist":      isKind(List),
		"isclassad":   isKind(Record),
		"int":         ofOne(toInteger),
		"real":        ofOne(toReal),
		"string":      ofOne(toString),
		"bool":        ofOne(toBoolean),

		"floor":    rounding(math.Floor),
		"ceil":     rounding(math.Ceil),
		"ceiling":  rounding(math.Ceil),
		"round":    rounding(math.RoundToEven),
		"pow":      taking(2, 2, pow),
		"quantize": taking(2, 2, quantize),
		"random":   taking(0, 1, random),

		"size":            ofOne(size),
		"sum":             overList(sum),
		"avg":             overList(average),
		"min":             overList(extreme(opLess)),
		"max":             overList(extreme(opGreater)),
		"member":          taking(2, 2, member),
		"identicalmember": taking(2, 2, identicalMember),
		"anycompare":      taking(3, 3, compareEach(true)),
		"allcompare":      taking(3, 3, compareEach(false)),

		"strcat":  taking(0, unlimited, strcat),
		"join":    taking(1, unlimited, join),
		"toupper": changeCase(upperByte),
		"tolower": changeCase(lowerByte),
		"substr":  taking(2, 3, lenient(substr)),
		"strcmp":  taking(2, 2, compareStrings(strings.Compare)),
		"stricmp": taking(
			2,
			2,
			compareStrings(func(a, b string) int { return cmp.Compare(compareFolded(a, b), 0) }),
		),
		"versioncmp":       taking(2, 2, compareStrings(CompareVersions)),
		"versionlt":        taking(2, 2, versionTest(opLess)),
		"versionle":        taking(2, 2, versionTest(opLessEqual)),
		"versiongt":        taking(2, 2, versionTest(opGreater)),
		"versionge":        taking(2, 2, versionTest(opGreaterEqual)),
		"versioneq":        taking(2, 2, versionTest(opEqual)),
		"version_in_range": taking(3, 3, versionInRange),

		"regexp":       taking(2, 3, strict(onStrings(regexpMatch))),
		"regexpmember": taking(2, 3, strict(regexpMember)),
		"regexps":      taking(3, 4, strict(onStrings(substitute("")))),
		"replace":      taking(3, 4, strict(onStrings(substitute("f")))),
		"replaceall":   taking(3, 4, strict(onStrings(substitute("fg")))),

		"stringlistsize":          taking(1, 2, onStrings(stringListSize)),
		"stringlistsum":           overStringList(sum, RealValue(0)),
		"stringlistavg":           overStringList(average, RealValue(0)),
		"stringlistmin":           overStringList(extremeFrom(opLess, math.MaxFloat32), undefinedValue),
		"stringlistmax":           overStringList(extremeFrom(opGreater, 0x1p-126), undefinedValue),
		"stringlistmember":        taking(2, 3, orEmpty(stringListMember(sameCase))),
		"stringlistimember":       taking(2, 3, orEmpty(stringListMember(Fold))),
		"stringlistsubsetmatch":   taking(2, 3, orEmpty(stringListSubset(sameCase))),
		"stringlistisubsetmatch":  taking(2, 3, orEmpty(stringListSubset(Fold))),
		"stringlistsintersect":    taking(2, 3, strict(onStrings(stringListsIntersect))),
		"stringlist_regexpmember": taking(2, 4, onStrings(stringListRegexpMember)),
		"split":                   taking(1, 2, onStrings(split)),
		"splitusername":           taking(1, 1, onStrings(splitUserName)),
		"splitslotname":           taking(1, 1, onStrings(splitSlotName)),

		"argstolist":       taking(1, 2, argsToList),
		"listtoargs":       taking(1, 2, listToArgs),
		"mergeenvironment": taking(0, unlimited, mergeEnvironment),
		"envv1tov2":        taking(1, 1, lenient(onStrings(envV1ToV2))),
		"userhome":         taking(1, 2, userHome),
		"usermap":          taking(2, 4, userMap),

		"ifthenelse":        ifThenElse,
		"debug":             ofOne(func(v Value) Value { return v }),
		"eval":              taking(1, 1, evalString),
		"unparse":           unparseAttribute,
		"unresolved":        unresolved,
		"evalineachcontext": evalInEachContext,
		"countmatches":      countMatches,

		"time":           taking(0, 0, unixTime),
		"currenttime":    taking(0, 0, absTime),
		"timezoneoffset": taking(0, 0, timeZoneOffset),
		"daytime":        taking(0, 0, dayTime),
		"abstime":        taking(0, 2, strict(absTime)),
		"reltime":        ofOne(relTime),
		"interval":       ofOne(interval),
		"splittime":      taking(1, 1, splitTime),
		"formattime":     taking(0, 2, formatTime),
		"getyear":        timeField("Year"),
		"getmonth":       timeField("Month"),
		"getdayofyear":   timeField("DayOfYear"),
		"getdayofmonth":  timeField("Day"),
		"getdayofweek":   timeField("DayOfWeek"),
		"getdays":        timeField("Days"),
		"gethours":       timeField("Hours"),
		"getminutes":     timeField("Minutes"),
		"getseconds":     timeField("Seconds"),
	}
}
