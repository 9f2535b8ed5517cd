//! `--allow` and `--deny`: which findings are reported, and which fail a run.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Finding, Rule, Severity, Verdict};

/// What `--deny` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Denied {
    Warnings,
    Inconclusive,
    #[serde(untagged)]
    #[strum(to_string = "{0}")]
    Rule(Rule),
}

impl FromStr for Denied {
    type Err = anyhow::Error;

    fn from_str(word: &str) -> anyhow::Result<Self> {
        match word.to_ascii_lowercase().as_str() {
            "warnings" => Ok(Self::Warnings),
            "inconclusive" => Ok(Self::Inconclusive),
            _ => word.parse().map(Self::Rule),
        }
    }
}

/// The rules that a user allowed or denied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub allow: Vec<Rule>,
    pub deny: Vec<Denied>,
}

impl Policy {
    /// What either allows, and what either denies.
    pub fn and(&self, other: &Self) -> Self {
        Self {
            allow: [&self.allow[..], &other.allow].concat(),
            deny: [&self.deny[..], &other.deny].concat(),
        }
    }

    /// Whether reports include `rule`. Two rules are opt-in: many keys correctly change nothing,
    /// and many healthy apps predate synchronized updates.
    pub fn is_reported(&self, rule: Rule) -> bool {
        let is_opt_in = matches!(rule, Rule::NoResponse | Rule::UnsynchronizedFrame);
        self.deny.contains(&Denied::Rule(rule)) || !(self.allow.contains(&rule) || is_opt_in)
    }

    /// Whether `finding` is reported as an error.
    pub fn is_error(&self, finding: &Finding) -> bool {
        let is_denied = |denied| self.deny.contains(&denied);
        is_denied(Denied::Rule(finding.rule))
            || (self.is_reported(finding.rule)
                && (finding.severity == Severity::Error || is_denied(Denied::Warnings)))
    }

    /// Whether `verdict` fails, with or without [`apply`](Self::apply).
    pub fn fails(&self, verdict: &Verdict) -> bool {
        verdict.findings.iter().any(|finding| self.is_error(finding))
            || (self.deny.contains(&Denied::Inconclusive)
                && verdict.inconclusive.iter().any(|check| self.is_reported(check.rule)))
    }

    /// Removes what is allowed, makes what is denied an error, and sorts errors first.
    pub fn apply(&self, verdict: &mut Verdict) {
        verdict.findings.retain(|finding| self.is_reported(finding.rule));
        verdict.inconclusive.retain(|check| self.is_reported(check.rule));
        for finding in verdict.findings.iter_mut().filter(|finding| self.is_error(finding)) {
            finding.severity = Severity::Error;
        }
        verdict.findings.sort_by_key(|finding| finding.severity);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fails(rule: Rule, allow: &[Rule], deny: &[&str]) -> bool {
        let deny = deny.iter().map(|word| word.parse().unwrap()).collect();
        let policy = Policy { allow: allow.to_vec(), deny };
        let mut verdict = Verdict::from(Finding::new(rule, ""));
        let has_failed = policy.fails(&verdict);
        policy.apply(&mut verdict);
        assert_eq!(verdict.findings.iter().any(|f| f.severity == Severity::Error), has_failed);
        has_failed
    }

    #[test]
    fn a_raw_verdict_fails_if_its_report_has_an_error() {
        assert!(fails(Rule::FrameLost, &[], &[]));
        assert!(!fails(Rule::FrameLost, &[Rule::FrameLost], &[]));
        assert!(!fails(Rule::Flicker, &[], &[]));
        assert!(fails(Rule::Flicker, &[], &["warnings"]));
        assert!(!fails(Rule::Flicker, &[Rule::Flicker], &["warnings"]));
        assert!(!fails(Rule::NoResponse, &[], &["warnings"]));
        assert!(fails(Rule::NoResponse, &[], &["no-response"]));
    }
}
