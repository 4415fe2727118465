/** What `random:word()` draws from. */
export const WORDS = `
acorn actor adobe agate album alder alley almond alpine amber anchor angle ankle antler anvil apple apricot apron
arbor arch arrow ash aspen atlas attic autumn avenue award axle badge badger bagel baker balcony ballad balloon
bamboo banana banjo banner barley barn barrel basil basin basket bay beach beacon bead beam bean bear beaver beech
beetle bell bench berry bicycle birch biscuit bison blanket blaze blossom boat bobbin bonnet book boot bottle
boulder bowl bracket branch brass bread breeze brick bridge brook broom brush bubble bucket buckle buffalo bugle
bundle burrow butter button cabin cable cactus camel camera canal candle canoe canvas canyon cape caramel cargo
carpet carrot castle cavern cedar celery cellar cello chalk chapel cherry chess chestnut chimney chisel cider
cinema circle citrus clay cliff clock cloud clover coast cobalt cocoa coconut coffee collar comet compass copper
coral cork corn cottage cotton cougar cove coyote cradle crane crater crayon creek cricket crocus crown crystal
cumin curtain cushion cypress dahlia daisy dance dawn deer delta denim desert desk dew diamond diary dinner dock
dolphin dome domino donkey door dove dragon drawer dream drum duck dune dusk eagle earth easel echo eclipse elbow
elk elm ember emerald engine evening fable fabric falcon farm feather fence fennel fern ferry fiddle field fig
finch fjord flag flame flannel flint flower flute fog forest fossil fountain fox frost funnel galaxy garden garlic
garnet gate gazelle gecko geyser ginger giraffe glacier glade glass globe glove goat gold goose gorge grain granite
grape grass gravel grove guitar gull hammer hammock harbor harp harvest hatch hawk hazel hearth heather hedge
helmet heron hickory hill hinge holly honey horizon horse iceberg igloo indigo ink inlet iris iron island ivory ivy
jacket jade jaguar jasmine jelly jewel journal journey jungle juniper kayak kelp kernel kettle kitchen kite kitten
kiwi knot koala ladder ladle lagoon lake lamp lantern larch lark lattice laurel lava leaf ledge lemon lemur lentil
letter lever library lichen lilac lily lime linen lion lizard llama lobster locket lodge loom lotus lumber lynx
magnet magpie mallet mango mantle maple marble market marsh mast meadow medal melody melon mesa meteor mill mineral
mint mirror mist mitten monkey moon moose morning mosaic moss moth mountain muffin mural music mustard napkin
nectar needle nest nickel noodle north novel nutmeg oak oar oasis ocean olive onion opal opera orange orbit orchard
orchid osprey ostrich otter oven owl oyster paddle palace palm panda panther paper parcel parrot parsley pasture
path peach peanut pear pearl pebble pecan pelican pencil penguin pepper petal piano picnic pier pigeon pillar
pillow pilot pine planet plank plaza plum pocket poem pond pony poplar poppy porch potato prairie prism puddle
puffin pulley pumpkin puzzle quail quarry quartz quill quilt rabbit radish raft rain raisin ranch raven ravine reed
reef rhythm ribbon rice riddle ridge ripple river robin rocket roof rope rose ruby rudder saddle saffron sage sail
salmon salt sand sandal satin saucer scarf school seal season seed shadow shelf shell shore shovel signal silk
silver sketch sky slate sled slope snail snow socket sofa song sparrow sphere spice spider spindle spiral sponge
spoon spring spruce square stable star statue stone stool stork storm story stove straw stream sugar summer summit
sunset swallow swan sweater table tablet tailor teapot temple tent terrace thicket thimble thistle thread thunder
ticket tide tiger timber toast tomato topaz torch towel tower tractor trail train trellis trout trumpet tulip
tundra tunnel turnip turtle twig twine umbrella valley vanilla vase velvet vessel village vine violet violin
volcano voyage waffle wagon walnut walrus water wave whale wharf wheat wheel whistle willow window winter wolf wool
wren yacht yard yarn yellow yew yogurt zebra zenith zephyr zinc zipper
`
  .trim()
  .split(/\s/);
