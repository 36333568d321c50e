//! Who may do what to a fork. Routes, sockets, event streams and lists all ask [`decide`].

use serde::{Deserialize, Serialize};

use crate::common::{Access, ApiError};
use crate::document::client::Visitor;
use crate::document::error::no_such_fork;
use crate::store::ForkHeader;

/// What a visitor is to a fork. An agent counts as the owner of the forks that it opened, and is never a reviewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Owner,
    Reviewer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForkAction {
    /// Read or follow the suggestions and comments.
    See,
    /// Comment, reply, or remove a comment of one's own.
    Comment,
    Accept,
    Reject,
    Amend,
    /// Add or rebase suggestions, by hand or with a run.
    Suggest,
    /// What is the owner's alone and takes only `read`: the conversation, stopping a run, or asking a question.
    Direct,
    /// Let a run call one of the app's tools.
    ApproveTool,
    Share,
    /// Take the fork back from all its reviewers.
    Withdraw,
    /// Remove anyone's comment.
    Resolve,
}

impl ForkAction {
    /// Starting a run, for a caller who needs this access to do so.
    pub fn run_with(needed: Access) -> Self {
        if needed == Access::Read { Self::Direct } else { Self::Suggest }
    }
}

/// Whoever is neither its owner nor a reviewer gets the answer for a fork that does not exist.
pub fn decide(fork: &ForkHeader, visitor: &Visitor, action: ForkAction) -> Result<Standing, ApiError> {
    use ForkAction::*;
    let Visitor { user, agent, access } = visitor;
    let is_named = *access >= Access::Read && fork.reviewers.users.contains(user);
    let standing = if *user == fork.owner && (agent.is_none() || *agent == fork.agent) {
        Standing::Owner
    } else if agent.is_none() && (is_named || (fork.reviewers.writers && *access == Access::Write)) {
        Standing::Reviewer
    } else {
        return Err(no_such_fork());
    };
    let refuse = |why: &str| Err(ApiError::forbidden(why));
    let needed = match (standing, action) {
        (_, Accept) if agent.is_some() => {
            return refuse("an agent cannot accept; the person it works for reviews the draft");
        }
        (_, ApproveTool) if agent.is_some() => {
            return refuse("an agent cannot approve a tool call; the person it works for does");
        }
        (_, Share | Withdraw) if agent.is_some() => {
            return refuse("an agent cannot share a draft; the person it works for does");
        }
        (_, Resolve) if agent.is_some() => return refuse("an agent can remove only its own comments"),
        (_, See | Comment) | (Standing::Owner, Reject | Resolve | Direct | Withdraw) => Access::Read,
        (Standing::Owner, Amend | Suggest | ApproveTool | Share) => Access::Suggest,
        (_, Accept) | (Standing::Reviewer, Reject | Resolve | Amend) => Access::Write,
        (Standing::Reviewer, Suggest | Direct | ApproveTool | Share | Withdraw) => {
            return refuse("only the draft's owner can do this");
        }
    };
    access.require(needed).map(|()| standing)
}

#[cfg(test)]
mod tests {
    use super::ForkAction::*;
    use super::*;
    use crate::common::DocName;
    use crate::store::Reviewers;

    const ACTIONS: [ForkAction; 11] =
        [See, Comment, Accept, Reject, Amend, Suggest, Direct, ApproveTool, Share, Withdraw, Resolve];

    /// The caller, their agent and their access, and then a column for each of `ACTIONS`: `o` is allowed as the owner
    /// and `r` as a reviewer, `-` is forbidden, and `?` is answered as if there were no such fork.
    type Row = (&'static str, Option<&'static str>, Access, &'static str);

    fn check(reviewers: Reviewers, table: &[Row]) {
        let (doc, agent) = (DocName::parse("notes").unwrap(), Some("bot".into()));
        let fork = ForkHeader { id: "f".into(), doc, owner: "alice".into(), agent, reviewers, batch: None };
        for &(user, agent, access, expected) in table {
            let visitor = Visitor { user: user.into(), agent: agent.map(String::from), access };
            let answer = |action| match decide(&fork, &visitor, action) {
                Ok(Standing::Owner) => 'o',
                Ok(Standing::Reviewer) => 'r',
                Err(error) if error.code == "forbidden" => '-',
                Err(error) if error.message == no_such_fork().message => '?',
                Err(error) => panic!("{error:?}"),
            };
            assert_eq!(String::from_iter(ACTIONS.map(answer)), expected, "{visitor:?}");
        }
    }

    #[test]
    fn a_private_fork_is_its_owners_alone() {
        let table = [
            ("alice", None, Access::Write, "ooooooooooo"),
            ("alice", None, Access::Suggest, "oo-oooooooo"),
            ("alice", None, Access::Read, "oo-o--o--oo"),
            ("alice", None, Access::None, "-----------"),
            ("alice", Some("bot"), Access::Suggest, "oo-oooo----"),
            ("alice", Some("other"), Access::Suggest, "???????????"),
            ("bob", None, Access::Write, "???????????"),
            ("bob", Some("bot"), Access::Suggest, "???????????"),
        ];
        check(Reviewers::default(), &table);
    }

    #[test]
    fn a_named_reviewer_does_what_their_access_allows() {
        let table = [
            ("alice", None, Access::Suggest, "oo-oooooooo"),
            ("bob", None, Access::Write, "rrrrr-----r"),
            ("bob", None, Access::Suggest, "rr---------"),
            ("bob", None, Access::Read, "rr---------"),
            ("bob", None, Access::None, "???????????"),
            ("bob", Some("bot"), Access::Suggest, "???????????"),
            ("carol", None, Access::Write, "???????????"),
        ];
        check(Reviewers { users: vec!["bob".into()], writers: false }, &table);
    }

    #[test]
    fn a_share_with_the_writers_reaches_nobody_else() {
        let table = [
            ("alice", None, Access::Write, "ooooooooooo"),
            ("alice", Some("other"), Access::Write, "???????????"),
            ("carol", None, Access::Write, "rrrrr-----r"),
            ("carol", None, Access::Suggest, "???????????"),
            ("carol", Some("bot"), Access::Write, "???????????"),
        ];
        check(Reviewers { users: Vec::new(), writers: true }, &table);
    }
}
