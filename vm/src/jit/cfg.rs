//! The shape of a graph: the order of its blocks, their dominators, and its loops.

use smallvec::SmallVec;

use super::ir::{Block, ENTRY, Exit, Graph, Regions, Value};

pub struct Cfg {
    /// The reachable blocks, each before its successors, back edges aside.
    pub order: Vec<Block>,
    /// Each loop comes before the loops inside it.
    pub loops: Vec<Loop>,
    facts: Vec<Facts>,
}

#[derive(Clone, Default)]
struct Facts {
    position: usize,
    /// Each is a block, and which of its edges leads here.
    predecessors: SmallVec<[(Block, usize); 2]>,
    dominator: Option<Block>,
    /// The block's place in a preorder of the dominator tree, and the number of blocks that it dominates.
    preorder: usize,
    dominated: usize,
    innermost_loop: Option<usize>,
    /// The fewest guards that must fail for the block to run.
    failures: usize,
}

pub struct Loop {
    pub header: Block,
    /// In the graph's order, with the blocks of inner loops.
    pub blocks: Vec<Block>,
    pub latches: Vec<Block>,
    pub parent: Option<usize>,
    pub is_innermost: bool,
}

impl Cfg {
    pub fn of(graph: &Graph) -> Cfg {
        let mut cfg = Cfg {
            order: reverse_postorder(graph),
            loops: Vec::new(),
            facts: vec![Facts::default(); graph.blocks.len()],
        };
        for (position, &block) in cfg.order.iter().enumerate() {
            cfg.facts[block.0].position = position;
            for (index, edge) in graph[block].exit.edges().iter().enumerate() {
                cfg.facts[edge.to.0].predecessors.push((block, index));
            }
        }
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg.find_loops();
        cfg.count_failures(graph);
        cfg
    }

    /// First gives each loop a block that only jumps to its header, and is the only way in.
    pub fn with_preheaders(graph: &mut Graph) -> Cfg {
        let cfg = Cfg::of(graph);
        for each in &cfg.loops {
            let entrances = cfg.predecessors(each.header).iter().filter(|(from, _)| !each.latches.contains(from));
            let entrances: Vec<_> = entrances.copied().collect();
            if matches!(entrances[..], [(from, _)] if matches!(graph[from].exit, Exit::Jump(_))) {
                continue;
            }
            let (preheader, parameters) = (graph.new_block(), graph[each.header].parameters.clone());
            let args =
                parameters.iter().map(|&parameter| graph.add_parameter(preheader, graph[parameter].ty)).collect();
            graph[preheader].exit = Exit::Jump(super::ir::Edge { to: each.header, args });
            entrances.into_iter().for_each(|(from, index)| graph[from].exit.edges_mut()[index].to = preheader);
        }
        if graph.blocks.len() == cfg.facts.len() { cfg } else { Cfg::of(graph) }
    }

    pub fn predecessors(&self, block: Block) -> &[(Block, usize)] {
        &self.facts[block.0].predecessors
    }

    /// The immediate dominator. That of a loop's header is its preheader, and that of the entry is itself.
    pub fn dominator(&self, block: Block) -> Block {
        self.facts[block.0].dominator.unwrap_or(block)
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (&self.facts[a.0], &self.facts[b.0]);
        (a.preorder..a.preorder + a.dominated).contains(&b.preorder)
    }

    /// The blocks in a preorder of the dominator tree.
    pub fn dominator_order(&self) -> Vec<Block> {
        let mut order = self.order.clone();
        order.sort_unstable_by_key(|block| self.facts[block.0].preorder);
        order
    }

    pub fn innermost_loop(&self, block: Block) -> Option<&Loop> {
        Some(&self.loops[self.facts.get(block.0)?.innermost_loop?])
    }

    pub fn contains(&self, outer: &Loop, block: Block) -> bool {
        let mut around = std::iter::successors(self.innermost_loop(block), |each| Some(&self.loops[each.parent?]));
        around.any(|each| each.header == outer.header)
    }

    /// Whether a guard must fail between the top of the block's loop, or else of the graph, and the block.
    pub fn is_cold(&self, block: Block) -> bool {
        self.is_cold_after(self.innermost_loop(block).map_or(ENTRY, |each| each.header), block)
    }

    pub fn is_cold_after(&self, start: Block, block: Block) -> bool {
        self.facts[block.0].failures > self.facts[start.0].failures
    }

    /// Whether each pass that goes round again runs the block.
    pub fn runs_every_pass(&self, each: &Loop, block: Block) -> bool {
        each.latches.iter().all(|&latch| self.dominates(block, latch))
    }

    /// Puts a new block on each edge that leaves the loop.
    pub fn split_exits(&self, graph: &mut Graph, each: &Loop) -> Vec<Block> {
        let mut exits = Vec::new();
        for &block in &each.blocks {
            for index in 0..graph[block].exit.edges().len() {
                if !self.contains(each, graph[block].exit.edges()[index].to) {
                    exits.push(graph.split_edge(block, index));
                }
            }
        }
        exits
    }

    /// The loops that `accept` takes, other than those inside one that it took.
    pub fn outermost_loops(&self, mut accept: impl FnMut(&Loop) -> bool) -> Vec<&Loop> {
        let mut covered = Vec::new();
        let take = |each: &&Loop| {
            let inside = each.parent.is_some_and(|parent| covered[parent]);
            let taken = !inside && accept(each);
            covered.push(inside || taken);
            taken
        };
        self.loops.iter().filter(take).collect()
    }

    fn find_dominators(&mut self) {
        self.facts[ENTRY.0].dominator = Some(ENTRY);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                let known = self.predecessors(block).iter().rev().map(|&(from, _)| from);
                let known = known.filter(|from| self.facts[from.0].dominator.is_some());
                let dominator = known.reduce(|a, b| self.common_dominator(a, b));
                changed |= std::mem::replace(&mut self.facts[block.0].dominator, dominator) != dominator;
            }
        }
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.facts[a.0].position > self.facts[b.0].position { &mut a } else { &mut b };
            *later = self.dominator(*later);
        }
        a
    }

    fn number_dominator_tree(&mut self) {
        for &block in self.order.iter().rev() {
            self.facts[block.0].dominated += 1;
            if block != ENTRY {
                let parent = self.dominator(block);
                self.facts[parent.0].dominated += self.facts[block.0].dominated;
            }
        }
        let mut next_child = vec![1; self.facts.len()];
        for &block in &self.order[1..] {
            let parent = self.dominator(block);
            self.facts[block.0].preorder = next_child[parent.0];
            next_child[block.0] = next_child[parent.0] + 1;
            next_child[parent.0] += self.facts[block.0].dominated;
        }
    }

    fn find_loops(&mut self) {
        for &header in &self.order {
            let entrances = self.predecessors(header).iter().map(|&(from, _)| from);
            let latches: Vec<Block> = entrances.filter(|&from| self.dominates(header, from)).collect();
            if latches.is_empty() {
                continue;
            }
            let index = Some(self.loops.len());
            let parent = std::mem::replace(&mut self.facts[header.0].innermost_loop, index);
            let (mut blocks, mut pending) = (vec![header], latches.clone());
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut self.facts[block.0].innermost_loop, index) != index {
                    blocks.push(block);
                    pending.extend(self.predecessors(block).iter().map(|&(from, _)| from));
                }
            }
            blocks.sort_unstable_by_key(|block| self.facts[block.0].position);
            parent.into_iter().for_each(|parent| self.loops[parent].is_innermost = false);
            self.loops.push(Loop { header, blocks, latches, parent, is_innermost: true });
        }
    }

    fn count_failures(&mut self, graph: &Graph) {
        for (position, &block) in self.order.iter().enumerate() {
            let earlier = self.predecessors(block).iter().filter(|(from, _)| self.facts[from.0].position < position);
            let through = |&(from, index): &(Block, usize)| {
                self.facts[from.0].failures + usize::from(index == 1 && matches!(graph[from].exit, Exit::Guard(..)))
            };
            self.facts[block.0].failures = earlier.map(through).min().unwrap_or(0);
        }
    }
}

/// A block's first successor comes right after it where it can, which becomes the layout of the machine code.
fn reverse_postorder(graph: &Graph) -> Vec<Block> {
    let (mut seen, mut order) = (vec![false; graph.blocks.len()], Vec::new());
    let mut path = vec![(ENTRY, graph[ENTRY].exit.edges().iter())];
    while let Some((block, edges)) = path.last_mut() {
        match edges.next_back() {
            Some(edge) if std::mem::replace(&mut seen[edge.to.0], true) => {}
            Some(edge) => path.push((edge.to, graph[edge.to].exit.edges().iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

impl Loop {
    pub fn nodes<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Value> + 'a {
        self.blocks.iter().flat_map(|&block| &graph[block].nodes).copied()
    }

    /// The nodes and the parameters.
    pub fn definitions<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Value> + 'a {
        self.blocks.iter().flat_map(|&block| &graph[block].parameters).copied().chain(self.nodes(graph))
    }

    pub fn writes(&self, graph: &Graph) -> Regions {
        Regions(self.nodes(graph).fold(0, |bits, node| bits | graph[node].op.writes().0))
    }
}
