// Package population fits any model to all the people of a study at once. Person i has coordinates
//
//	θ_i ~ Normal(μ + β·x_i, diag(σ²))
//
// which a chart turns into the model's parameters. A covariate z that varies within people gives each
// an effect of their own: θ_ic = θ_i + e_i·z_c, with e_i ~ Normal(γ, diag(τ²)).
//
// The posterior is sampled by Metropolis within Gibbs, with a chain in each vector lane. It needs no
// gradients. Each group's log likelihood has a quadratic likeness, its site, found by regression. Sites
// only shape the proposals, so the draws are exact however poor they are. An iteration has three steps:
//
//  1. Each person moves, given the population: once nearby, and once to an independent draw.
//  2. The population moves, and carries each person along to the same place in their new conditional
//     distribution. This mixes well where people's answers say little, or an SD is near 0.
//  3. The population is drawn given the people, which mixes well where their answers say much.
//
// Results depend on the data and the seed, and not on the number of cores.
package population
