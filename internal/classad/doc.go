// Package classad implements HTCondor's ClassAd language and the files that hold ads.
//
// # Syntax
//
// Old syntax is that of config files and -long dumps: a backslash in a string is an ordinary character,
// except before a quote. New syntax has C escapes. From loosest to tightest the operators are
//
//	c ? a : b    ||    &&    |    ^    &    == != =?= =!= is isnt    < <= > >=    << >> >>>
//	+ -    * / %    unary + - ! ~    a ?: b    a.b  a[b]
//
// # Evaluation
//
// Logic is three-valued: undefined and error are values, and most operators pass them on. A bare name is
// looked up in the enclosing ads, then in the target. Names ignore case, and so does == on strings.
// An evaluation that loops, or passes a limit in limits.go, is error as a whole. A [Meter] bounds many together.
//
// # Memory
//
// A [Reader] shares names, attribute layouts and equal expressions between the ads that it returns, and an ad stores
// only the values in which ads of its layout differ. An [Expr] that is not a literal keeps only its text until it is
// first evaluated. Ads are immutable and safe for concurrent use.
package classad
